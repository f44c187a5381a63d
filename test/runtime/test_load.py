import contextlib
import gc
import itertools
import re

import pytest
import torch
from torch import nn
from torch.export import Dim

import xdsl_xnnpack
from support import assert_close, export, function
from xdsl_xnnpack.emitter.signature import KEY
from xdsl_xnnpack.runtime.internals import thread_count
from xdsl_xnnpack.runtime.pte import read_contents
from xdsl_xnnpack.runtime.releases import require_installed_runtime
from xdsl_xnnpack.runtime.signatures import Signature


def loaded(model, *args, dynamic_shapes=None):
    return xdsl_xnnpack.load(xdsl_xnnpack.compile(export(model, args, dynamic_shapes)).buffer)


@pytest.mark.parametrize("exported_as", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("has_signature", [True, False])
def test_any_strides_are_read_rightly(exported_as, has_signature, tmp_path):
    conv, x = nn.Conv2d(3, 4, 3).eval(), torch.randn(2, 3, 6, 6)
    buffer = xdsl_xnnpack.compile(conv, (x.contiguous(memory_format=exported_as),)).buffer
    (tmp_path / "é.pte").write_bytes(buffer if has_signature else buffer.replace(KEY.encode(), KEY.upper().encode()))
    model = xdsl_xnnpack.load(tmp_path / "é.pte")
    strided = [x.contiguous(memory_format=torch.channels_last), x.transpose(2, 3), x[:1].expand(2, 3, 6, 6)]
    for given in (x, *strided, nn.Parameter(x), torch.randn(2, 3, 6, 12)[..., ::2]):
        assert_close(model(given), conv(given))
    with pytest.raises(ValueError, match=re.escape("expected the shape [2, 3, 6, 6]; given [3, 2, 6, 6]")):
        model(x.transpose(0, 1))


def test_nested_inputs_and_outputs():
    class Nested(nn.Module):
        def forward(self, pair, table, factor, nothing, *, shift):
            return {"sum": pair[0] + pair[1] * factor, "rest": [table["a"] - table["b"], (shift * 2, None, 3)]}

    a, b, c, d, e = torch.randn(5, 3).clone().unbind()
    model = xdsl_xnnpack.load(xdsl_xnnpack.compile(Nested(), ([a, b], {"a": c, "b": d}, 2, None), {"shift": e}).buffer)
    got = model((b, a), {"b": c, "a": d}, 2, None, shift=e)
    expected = Nested()((b, a), {"b": c, "a": d}, 2, None, shift=e)
    assert torch.utils._pytree.tree_structure(got) == torch.utils._pytree.tree_structure(expected)
    assert_close(got, expected)
    with pytest.raises(ValueError, match="input factor: expected 2, which was fixed at export; given 3"):
        model((a, b), {"a": c, "b": d}, 3, None, shift=e)
    with pytest.raises(TypeError, match=r"keys \['a', 'b'\], given the keys \['a'\]"):
        model((a, b), {"a": c}, 2, None, shift=e)
    with pytest.raises(TypeError, match="takes 4 positional arguments and the keywords shift; given 5 positional"):
        model((a, b), {"a": c, "b": d}, 2, None, e)


def test_a_string_that_was_fixed_at_export():
    model = loaded(lambda x, mode: -x if mode == "negate" else x, torch.ones(2), "negate")
    assert_close(model(torch.ones(2), "negate"), -torch.ones(2))


def test_wrong_inputs_say_what_was_expected():
    class Add(nn.Module):
        def forward(self, x, y):
            return x + y[::2]

    n = Dim("n", min=2, max=8)
    model = loaded(Add(), torch.ones(4, 6), torch.ones(8, 6), dynamic_shapes=({0: n}, {0: 2 * n}))
    y = torch.ones(8, 6)
    for x, error, message in [
        (torch.ones(4, 6).double(), TypeError, "forward, input x: expected torch.float32; given torch.float64"),
        (torch.ones(4, 6).numpy(), TypeError, "expected a torch.Tensor; given a ndarray"),
        (torch.ones(24), ValueError, "expected rank 2, [2..8, 6]; given rank 1, [24]"),
        (torch.ones(16, 3), ValueError, "expected the shape [2..8, 6]; given [16, 3]"),
        (torch.ones(4, 3), ValueError, "expected the shape [2..8, 6]; given [4, 3]"),
        (torch.ones(1, 6), ValueError, "expected the shape [2..8, 6]; given [1, 6]"),
        (torch.ones(3, 6), ValueError, "input y: expected 6 on axis 0, to go with axis 0 of x; given [8, 6]"),
        (torch.ones(4, 6, device="meta"), ValueError, "on the CPU"),
    ]:
        with pytest.raises(error, match=re.escape(message)):
            model(x, y)
    for size in (2, 8):
        x, y = torch.randn(size, 6), torch.randn(2 * size, 6)
        assert_close(model(x, y), x + y[::2])


def test_a_written_input_is_updated_in_place():
    model = loaded(lambda x, y: y.add_(x) * 2, torch.ones(2, 3), torch.ones(2, 3))
    whole = torch.ones(3, 2)
    assert_close(model(torch.full((2, 3), 2.0), whole.t()), torch.full((2, 3), 6.0))
    assert_close(whole, torch.full((3, 2), 3.0))


def test_methods_share_state_until_it_is_reset(counter):
    reader = function(lambda self, x: self.counter.total * x, counter=counter)
    writer = function(lambda self, x: self.counter(x), counter=counter)
    one = torch.ones(3)
    model = xdsl_xnnpack.load(xdsl_xnnpack.compile({"add": (writer, (one,)), "read": (reader, (one,))}).buffer)
    first, read = model.add(one), model.read
    assert [first[0], read(one)[0], model.methods["add"](one)[0], read(one)[0]] == [22, 11, 24, 12]
    model.reset()
    assert read(one)[0] == 10 and first[0] == 22
    with pytest.raises(TypeError, match="no forward; call one of its methods: add, read"):
        model(one)
    with pytest.raises(AttributeError, match="no method 'reed'; it has add, read"):
        model.reed(one)
    del model
    gc.collect()
    assert read(one)[0] == 10


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_shared_zeros_are_reset_whatever_becomes_of_the_file(fate, counter, tmp_path):
    counter.total.zero_()
    one, path = torch.ones(3), tmp_path / "model.pte"
    reader = function(lambda self, x: self.counter.total * x, counter=counter)
    xdsl_xnnpack.compile({"add": (counter, (one,)), "read": (reader, (one,))}).save(path)
    model = xdsl_xnnpack.load(path)
    path.unlink() if fate == "deleted" else xdsl_xnnpack.compile(nn.ReLU(), (one,)).save(path)
    assert [model.add(one)[0], model.read(one)[0]] == [2, 1]
    model.reset()
    assert [model.read(one)[0], model.add(one)[0]] == [0, 2]


def test_changing_threads_keeps_other_models_working(counter):
    layer, x = nn.Linear(256, 256).eval(), torch.randn(64, 256)
    buffer = xdsl_xnnpack.compile(layer, (x,)).buffer
    first = xdsl_xnnpack.load(buffer, threads=1)
    second = xdsl_xnnpack.load(buffer, threads=2)
    assert thread_count() == 2
    assert_close([first(x), second(x)], [layer(x)] * 2)
    stateful = loaded(counter, torch.ones(3))
    with pytest.raises(ValueError, match="would reset the state"):
        xdsl_xnnpack.load(buffer, threads=1)
    del stateful
    assert_close(xdsl_xnnpack.load(buffer, threads=1)(x), layer(x))
    with pytest.raises(ValueError, match="positive integer"):
        xdsl_xnnpack.load(buffer, threads=0)


def test_a_failed_call_leaves_the_model_usable():
    table = nn.Embedding(4, 2).eval()
    model = loaded(table, torch.tensor([0]))
    with pytest.raises(RuntimeError, match=r"(?s)forward failed in the runtime.*indices_ptr.* 4"):
        model(torch.tensor([4]))
    assert_close(model(torch.tensor([3])), table(torch.tensor([3])))


def test_every_truncation_is_refused(net):
    buffer = xdsl_xnnpack.compile(net, (torch.ones(4, 16),)).buffer
    for size in range(0, len(buffer) - 100, 97):
        with pytest.raises(ValueError, match=r"the buffer: the file is (empty|truncated or damaged)"):
            xdsl_xnnpack.load(buffer[:size])
    with pytest.raises(ValueError, match=r"(?s)the runtime cannot load this file.*aten::argmux"):
        xdsl_xnnpack.load(buffer.replace(b"aten::argmax", b"aten::argmux"))


def test_guards_on_sizes_are_explained_and_other_assertions_named(tmp_path):
    class Picky(nn.Module):
        def forward(self, batch):
            x = batch["image"]
            torch._check(x.shape[0] % 2 == 1)
            rows = x[x[:, 0] > 0]
            torch._check(rows.shape[0] > 1)
            torch._assert_async((x > -9).all(), "no holes")
            return rows, x.nonzero(), x * 2 if x.numel() != 21 else x

    shapes = ({"image": dict.fromkeys((0, 1), Dim.DYNAMIC(max=9))},)
    torch.export.save(export(Picky(), ({"image": torch.ones(5, 3)},), shapes), tmp_path / "model.pt2")
    xdsl_xnnpack.save_ir(xdsl_xnnpack.import_model(tmp_path / "model.pt2"), tmp_path / "model.mlir")
    result = xdsl_xnnpack.compile(tmp_path / "model.mlir")
    model, (report,) = xdsl_xnnpack.load(result.buffer), result.report.methods
    assert_close(model({"image": torch.ones(3, 4)}), Picky()({"image": torch.ones(3, 4)}))
    with pytest.raises(
        ValueError, match=re.escape("right only if (batch_image.shape[0] % 2) == 1; given batch_image: [4, 3]")
    ):
        model({"image": torch.ones(4, 3)})
    with pytest.raises(ValueError, match="!= 21"):
        model({"image": torch.ones(7, 3)})
    assert len(report.checked_by_load) == 2
    assert not report.unchecked
    for image, message in ((-torch.ones(3, 4), "u0 >"), (torch.tensor([[1.0, -10]] * 3), "no holes")):
        with pytest.raises(RuntimeError, match=message):
            model({"image": image})


def test_a_size_that_xnnpack_cannot_skip_is_refused_at_zero():
    model = loaded(lambda x: x.softmax(-1).sum(), torch.ones(3), dynamic_shapes=[{0: Dim("n", max=4)}])
    with pytest.raises(ValueError, match=r"right only if args.shape\[0\] > 0"):
        model(torch.ones(0))


def test_any_damage_to_the_signature_is_a_clear_error():
    shapes = [{0: Dim("n", max=4)}, None]
    buffer = xdsl_xnnpack.compile(export(lambda x, y: {"z": x.add_(y)}, (torch.ones(3), torch.ones(1)), shapes)).buffer
    start = buffer.index(b'{"version"')
    for at, byte in itertools.product(range(start, buffer.index(b"}}}", start)), (b"x", b"7")):
        with contextlib.suppress(ValueError):  # any other exception fails the test
            contents = read_contents(buffer[:at] + byte + buffer[at + 1 :])
            require_installed_runtime(contents)
            Signature("forward", contents.plans[0].signature).nest([None])
    with pytest.raises(ValueError, match="damaged"):
        xdsl_xnnpack.load(buffer.replace(b'"written"', b'"wrxtten"'))


def test_an_empty_slice_of_a_larger_tensor_is_taken():
    model = loaded(lambda x: x.sum(1), torch.ones(2, 4, 3), dynamic_shapes=[{1: Dim("n", max=4)}])
    assert_close(model(torch.ones(2, 4, 3)[:, :0]), torch.zeros(2, 3))


def test_a_slice_that_export_took_to_be_whole_is_checked():
    model = loaded(lambda x: x[:2].tanh(), torch.ones(4), dynamic_shapes=[{0: Dim("n", max=4)}])
    with pytest.raises(ValueError, match=r"right only if args_0.shape\[0\] >= 2"):
        model(torch.ones(1))
