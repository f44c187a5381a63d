"""Constant methods, weights in a .ptd, and the tools that read a .pte."""

import json
from pathlib import Path

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import assert_close, cpp, devices, function, run_file
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.runtime.model import Model

X = torch.randn(4, 16)
CONSTANTS = {"size": 7, "on": True, "rate": 0.5, "name": 'a "b" é', "ids": [2, 0], "table": torch.arange(3.0)}


@pytest.mark.devices("wheel", "app", "runtime-1.4")
def test_constant_methods_give_their_values(device, net):
    buffer = xdsl_xnnpack.compile(net, (X,), constant_methods=CONSTANTS, runtime=devices.current.runtime).buffer
    *plain, (table,) = run_file(buffer, [(name, ()) for name in CONSTANTS])
    assert repr(list(map(list, plain))) == repr([[7], [True], [0.5], ['a "b" é'], [2, 0]])
    assert table.tolist() == [0, 1, 2]


def test_constant_methods_through_the_tools(folder):
    xdsl_xnnpack.save_ir(xdsl_xnnpack.import_model("model.pt2"), "model.mlir")
    result = xdsl_xnnpack.compile("model.mlir", constant_methods={"ids": [2], "nested": {"b": 1, "a": (2.0, "c")}})
    model = xdsl_xnnpack.load(result.buffer)
    assert (model.ids(), model.nested()) == ([2], {"b": 1, "a": (2.0, "c")}) and result.verify().calls == 3
    assert "constant methods: ids, nested" in str(result.report) and len(result.report.methods) == 1
    with pytest.raises(ValueError, match="names forward, which is a method of the model"):
        xdsl_xnnpack.compile("model.pt2", constant_methods={"forward": 1})
    with pytest.raises(TypeError, match="the constant method big must give"):
        xdsl_xnnpack.compile("model.pt2", constant_methods={"big": [2**63]})


def two_heads():
    """With a table that XNNPACK packs and a kernel reads."""
    table, shared = nn.Embedding(300, 64), nn.Linear(64, 64)

    def forward(m, tokens):
        hidden = m.shared(m.table(tokens)).tanh()
        return hidden @ m.table.weight.T, m.head(hidden)

    return [function(forward, table=table, shared=shared, head=nn.Linear(64, 32)) for _ in range(2)]


TOKENS = torch.tensor([3, 299, 0])


def test_two_programs_share_one_file_of_weights(folder):
    models = two_heads()
    results = [xdsl_xnnpack.compile(each, (TOKENS,)) for each in models]
    results[0].save("a.pte", weights="shared.ptd")
    alone = Path("shared.ptd").stat().st_size
    results[1].save("b.pte", weights="shared.ptd")
    assert Path("b.pte").stat().st_size < 8000 and 0 < Path("shared.ptd").stat().st_size - alone < 10_000 < alone

    app = devices.DEVICES["app"].command()
    for flags in ([], ["--mmap"], ["--no-cache"]):
        calls = [(index, "forward", [TOKENS]) for index in range(2)]
        for got, model in zip(cpp.run([*app, *flags, "--weights=shared.ptd", "a.pte", "b.pte"], calls), models):
            assert_close(got, [each.detach() for each in model(TOKENS)])
    assert_close(xdsl_xnnpack.load("a.pte")(TOKENS)[1], models[0](TOKENS)[1].detach())


def test_weights_that_are_missing_or_of_another_model(folder, command):
    assert "wrote model.ptd" in command("compile model.pt2 --weights model.ptd").out
    Path("model.ptd").rename("moved.ptd")
    assert "its weights are in model.ptd, which is not beside it" in command("run model.pte").err
    assert command("run model.pte --weights moved.ptd").code == 0
    xdsl_xnnpack.compile(two_heads()[0], (TOKENS,)).save("other.pte", weights="other.ptd")
    assert "other.ptd lacks" in command("run model.pte --weights other.ptd").err
    assert "model.pt2: this is not a .ptd file" in command("run model.pte --weights model.pt2").err


def test_saving_weights_loses_nothing(folder, net):
    result, before = xdsl_xnnpack.compile(net, (X,)), Path("model.pt2").read_bytes()
    with pytest.raises(CompileError, match=r"model\.pt2: this is not a \.ptd file"):
        result.save("a.pte", weights="model.pt2")
    net.first.weight.data += 1
    with pytest.raises(CompileError, match="have changed since the compile"):
        result.save("a.pte", weights="a.ptd")
    assert [each.name for each in folder.iterdir()] == ["model.pt2"] and Path("model.pt2").read_bytes() == before


def test_a_file_explains_itself_unless_it_is_stripped(folder, command):
    result = xdsl_xnnpack.compile("model.pt2")
    result.save("model.pte")
    text = command("explain model.pte").out
    assert text.splitlines()[:7] == result.explain().splitlines()[:7] and "  fixtures.py:" in text
    assert "support" not in command("explain model.pte --json").out
    command("compile model.pt2 --no-debug-info")
    assert "forward: 1 delegate call; no debug information" in command("explain model.pte").out
    assert "has no debug information" in command("profile model.pte --repeat 1").err


def test_profile_of_a_result_and_of_a_file(folder, command):
    result = xdsl_xnnpack.compile("model.pt2", debug_info=False)
    profile = result.profile((X,), repeat=2)
    assert {row.name: row.count for row in profile.by_module}["gate"] == 2 and profile.eager_ms > 0
    command("compile model.pt2")
    rows = json.loads(command("profile model.pte --json --repeat 2").out)["by_line"]
    line = Path(__file__).parents[1].joinpath("support/fixtures.py").read_text().partition("# the gate's line")[0]
    assert {row["name"]: row["count"] for row in rows}[f"fixtures.py:{line.count(chr(10)) + 1}"] == 2


def test_a_trace_from_elsewhere_by_method_and_module(folder, command, net):
    methods = {"forward": (net, (X,)), "other": (function(lambda m, x: m.inner(x).erf(), inner=nn.Linear(16, 4)), (X,))}
    xdsl_xnnpack.compile(methods).save("two.pte")
    model = Model("two.pte", enable_etdump=True)
    for name in ("other", "forward", "other"):
        model.methods[name](X)
    model._loaded.program.write_etdump_result_to_file("trace.etdump", None)
    for method, module in (("forward", "last"), ("other", "inner")):
        rows = json.loads(command(f"profile two.pte --etdump trace.etdump --method {method} --json").out)["by_module"]
        assert {row["name"] for row in rows} & {"last", "inner"} == {module}
    xdsl_xnnpack.compile(function(lambda x: x.cumsum(0).sort()), (X,)).save("third.pte")
    assert "none of its 3 calls is one of this file's" in command("profile third.pte --etdump trace.etdump").err
    xdsl_xnnpack.compile(function(lambda m, x: m.inner(x).sigmoid().erf(), inner=nn.Linear(16, 4)), (X,)).save("4.pte")
    assert "trace.etdump: none of its 3 calls" in command("profile 4.pte --etdump trace.etdump").err
    Path("cut.etdump").write_bytes(Path("trace.etdump").read_bytes()[:-8])
    assert "cut.etdump: the ETDump is truncated" in command("profile two.pte --etdump cut.etdump").err
    assert "model.pt2: this is not an ETDump" in command("profile two.pte --etdump model.pt2").err
