"""Opening a .pt2 runs nothing that is in it. Each changed archive would make the folder `ran`."""

import collections
import io
import json
import os
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.utils import _pytree as pytree

import xdsl_xnnpack
from support import assert_close, export, function, run_file
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.importer import load_program

X = torch.randn(4, 8)
CODE = "__import__('os').mkdir('ran')"
GRAPH, WEIGHTS = "models/model.json", "data/weights/model_weights_config.json"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 2)

    def forward(self, x):
        return self.layer(x) + torch.tensor([1.0, 2.0])


class Runs:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def pickled(value):
    torch.save(value, stream := io.BytesIO())
    return stream.getvalue()


def entries_of(model, args, **keywords):
    torch.export.save(torch.export.export(model, args, **keywords), stream := io.BytesIO())
    with zipfile.ZipFile(stream) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def written(entries):
    with zipfile.ZipFile("changed.pt2", "w") as archive:
        for name, data in entries.items():
            archive.writestr(f"changed/{name}", data if isinstance(data, bytes) else json.dumps(data))
    return "changed.pt2"


@pytest.fixture(scope="module")
def plain():
    return entries_of(Net(), (X,), dynamic_shapes=[{0: Dim("n", max=8)}])


@pytest.fixture(autouse=True)
def nothing_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not Path("ran").exists()


@pytest.mark.parametrize("content", [Runs(), pickled(Runs())], ids=["object", "bytes of a further pickle"])
def test_example_inputs_that_are_no_tensors_are_left_unread(plain, content):
    assert load_program(written(plain)).example_inputs[0][0].equal(X)
    assert load_program(written(plain | {"data/sample_inputs/model.pt": pickled(content)})).example_inputs is None


@pytest.mark.parametrize("kind", ["weights", "constants"])
def test_pickled_weights_are_refused(plain, kind):
    table = json.loads(plain[name := f"data/{kind}/model_{kind}_config.json"])
    first = next(iter(table["config"].values()))
    first["use_pickle"] = True
    older_form = {f"data/{kind}/model.pt": pickled({"layer.weight": Runs()})}
    for changes in ({name: table, f"data/{kind}/{first['path_name']}": pickled(Runs())}, older_form):
        with pytest.raises(CompileError, match=r"changed\.pt2: .*could run code.*torch\.export\.save"):
            load_program(written(plain | changes))


@pytest.mark.parametrize(
    "old, new",
    [
        ('"expr_str": "', f'"expr_str": "{CODE} or '),
        ('"expr_str": "', f'"expr_str": "Max(\\"{CODE}\\", 1) + '),
        ('"expr_str": "', '"expr_str": "Integer(1).__class__(1) * '),
        ('"x"', f'"x={CODE}"'),
        ('"as_int": 8', f'"as_int": "{CODE}"'),
        ('"layer.weight"', f'"a\\", {CODE}, \\""'),
        ("torch.ops.aten.linear.default", "torch.os.mkdir"),
        ("torch.ops.aten.linear.default", "torch.ops.load_library"),
        ("torch.ops.aten.linear.default", "_operator.methodcaller"),
        ("torch.ops.aten.linear.default", "torch.export.custom_ops._call_custom_autograd_function_in_pre_dispatch"),
    ],
)
def test_code_in_the_graph_is_refused(plain, old, new):
    text = plain[GRAPH].decode()
    assert old in text
    with pytest.raises(CompileError, match="could run code; export the model again"):
        load_program(written(plain | {GRAPH: text.replace(old, new).encode()}))


def test_an_op_that_makes_a_file_is_refused(plain):
    text = plain[GRAPH].replace(b"aten.linear.default", b"aten.from_file.default")
    with pytest.raises(CompileError, match=r"from_file.* would use files"):
        load_program(written(plain | {GRAPH: text}))
    Path("file.mlir").write_text("""func.func @forward(%x: tensor<1xf32>) -> tensor<1xf32> {
      %0 = prim.call_kernel op = "aten.from_file", kernel = "aten.from_file.out", inputs = ["ran", true, 1],
        kinds = ["str", "bool?", "int?"] : tensor<1xf32>
      return %0 : tensor<1xf32>
    }""")
    with pytest.raises(CompileError, match=r"from_file.* would use files"):
        xdsl_xnnpack.compile("file.mlir", quantize="int8", calibration=[torch.ones(1)]).verify()


@pytest.mark.parametrize(
    "kind, context",
    [
        ("builtins.dict", json.dumps([{"__enum__": True, "fqn": "foreign:Key", "name": "A"}])),
        (
            "collections.defaultdict",
            {"default_factory_module": "foreign", "default_factory_name": "f", "dict_context": ["a"]},
        ),
    ],
)
def test_containers_import_no_module(plain, monkeypatch, kind, context):
    Path("foreign.py").write_text(CODE)
    monkeypatch.syspath_prepend(".")
    graph, leaf = json.loads(plain[GRAPH]), {"type": None, "context": None, "children_spec": []}
    spec = json.dumps([1, {"type": kind, "context": context, "children_spec": [leaf]}])
    graph["graph_module"]["module_call_graph"][0]["signature"]["out_spec"] = spec
    assert load_program(written(plain | {GRAPH: graph})).call_spec.out_spec.type is tuple
    assert "foreign" not in sys.modules


def test_guards_are_not_run_when_vmap_is_traced_again():
    model = function(lambda x: torch.vmap(torch.dot)(x, x))
    entries = entries_of(model, (X,))
    assert_close(run_file(xdsl_xnnpack.compile(written(entries)).buffer, [(X,)])[0], model(X))
    program = load_program(
        written(entries | {GRAPH: json.loads(entries[GRAPH]) | {"guards_code": [f"{CODE} is None"]}})
    )
    assert not any("predispatch" in getattr(node.target, "__module__", "") for node in program.graph.nodes)


def test_damaged_weights_are_refused(plain):
    weight = plain[name := "data/weights/" + json.loads(plain[WEIGHTS])["config"]["layer.weight"]["path_name"]]
    whole = Path(written(plain)).read_bytes()
    Path("flipped.pt2").write_bytes(whole.replace(weight, weight[::-1]))
    with pytest.raises(CompileError, match="truncated or damaged"):
        load_program("flipped.pt2")
    with pytest.raises(CompileError, match=r"too little data for layer\.weight"):
        load_program(written(plain | {name: weight[:8]}))
    with pytest.raises(CompileError, match=r"layer\.weight is a meta tensor, with no data"):
        xdsl_xnnpack.compile(written(plain | {name: b""}))


Pair = collections.namedtuple("Pair", "left right")
pytree._register_namedtuple(Pair, serialized_type_name="test_archive.Pair")


def test_an_ordinary_archive_gives_the_file_of_its_program():
    def forward(m, pair, scale):
        rows = pair.left[: pair.left.shape[0] // 2 + 1] * (pair.left.shape[0] ** 0.5)
        picked = pair.right[pair.right > 0]
        chosen = torch.cond(picked.sum() > 1, torch.sin, torch.cos, (rows,))
        return {"l'été": m.tied(m.layer(chosen)) * scale + m.short.float() + m.nothing.sum(), "rest": [picked, None]}

    layer, tied = nn.Linear(8, 8), nn.Linear(8, 8)
    tied.weight = layer.weight
    model = function(forward, layer=layer, tied=tied, nothing=torch.zeros(0, 3))
    model.short = torch.randn(4, 16).bfloat16()[1, 1::2]
    program = export(model, (Pair(X.repeat(2, 1), X), 0.5), [Pair({0: Dim.DYNAMIC(max=16)}, None), None])
    torch.export.save(program, "model.pt2")
    args = Pair(torch.randn(10, 8), X), 0.5
    found = xdsl_xnnpack.compile("model.pt2")
    assert_close(xdsl_xnnpack.load(found.buffer, threads=1)(*args), model(*args))
    weights = load_program("model.pt2").state_dict
    assert weights["layer.weight"].data_ptr() == weights["tied.weight"].data_ptr()


def test_a_number_from_data_that_export_has_fixed(tmp_path):
    def masked(x, lengths):
        return x.masked_fill(torch.arange(lengths.max().item()) >= lengths[:, None], 0.0)

    x, lengths = torch.randn(2, 6), torch.tensor([6, 4])
    program = export(masked, (x, lengths))
    torch.export.save(program, tmp_path / "model.pt2")
    buffer = xdsl_xnnpack.compile(tmp_path / "model.pt2").buffer
    assert buffer == xdsl_xnnpack.compile(program).buffer
    with pytest.raises(RuntimeError):
        run_file(buffer, [(x, lengths - 1)])
