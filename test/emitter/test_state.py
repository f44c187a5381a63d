"""Buffers that a model writes, and several methods in one file."""

import copy
import io
from itertools import pairwise

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from xdsl.dialects.builtin import IntegerAttr

import xdsl_xnnpack
from support import assert_close, check, export, function, instructions, run_file
from xdsl_xnnpack.ir.methods import KEEPS_INPUT, method_named

pytestmark = pytest.mark.usefixtures("device")


def test_buffer_starts_from_its_value_and_persists():
    model = function(lambda m, x: m.total.add_(x) * 2, total=torch.randn(2, 3))
    check(model, torch.randn(2, 3), more=[(torch.randn(2, 3),)] * 3)


@pytest.mark.parametrize("decomposed", [False, True])
def test_buffers_swap_and_return_their_old_values(decomposed):
    def swap(m, x):
        old = m.a.clone()
        m.a.copy_(m.b.view(3, 2).view(2, 3))
        m.b.copy_(old + x)
        return old, m.a

    model = function(swap, a=torch.randn(2, 3), b=torch.randn(2, 3))
    check(model, torch.randn(2, 3), more=[(torch.randn(2, 3),)] * 3, decomposed=decomposed)


def by_index_copy(m, row, at):
    return m.cache.index_copy_(1, at, row).sum(1)


def by_assignment(m, row, at):
    m.cache[:, at] = row
    return m.cache.sum(1)


def by_slice(m, row, at):
    start = at.item()
    torch._check(start >= 0), torch._check(start < 6)
    m.cache.narrow(1, start, 1).copy_(row)
    return m.cache.sum(1)


def at_fixed_place(m, row, at):
    m.cache[:, 2:3] += row
    return m.cache.sum(1)


@pytest.mark.parametrize("update", [by_index_copy, by_assignment, by_slice, at_fixed_place])
def test_cache_is_updated_in_place(update):
    calls = [(torch.randn(2, 1, 4), torch.tensor([at])) for at in (0, 5, 2, 2, -1 if update is by_assignment else 1)]
    checked = check(function(update, cache=torch.randn(2, 6, 4)), *calls[0], more=calls[1:])
    assert "index_put_" in checked.kernels
    assert not {"clone", "index_put", "slice_scatter"} & set(checked.kernels)


def test_cache_is_copied_when_its_old_value_is_read_later():
    def update(m, row, at):
        old = m.cache.clone()
        return m.cache.index_copy_(1, at, row) * old

    calls = [(torch.randn(2, 1, 4), torch.tensor([at])) for at in (0, 5, 0)]
    kernels = check(function(update, cache=torch.randn(2, 6, 4)), *calls[0], more=calls[1:]).kernels
    assert kernels[-3:] == ["clone", "index_put_", "clone"]


@pytest.mark.parametrize("spelling", ["enable_gqa", "repeat_interleave", "matmul"])
def test_grouped_queries_do_not_expand_keys(spelling):
    def attention(q, k, v):
        if spelling == "enable_gqa":
            return F.scaled_dot_product_attention(q, k, v, enable_gqa=True)
        k, v = (each.repeat_interleave(3, 1) for each in (k, v))
        return (q @ k.mT).softmax(-1) @ v if spelling == "matmul" else F.scaled_dot_product_attention(q, k, v)

    checked = check(attention, torch.randn(1, 6, 2, 8), *torch.randn(2, 1, 2, 50, 8), kernels=())
    shapes = [result.type.get_shape() for op in checked.module.walk() for result in op.results]
    assert max(torch.Size(each).numel() for each in shapes) < 6 * 50 * 8


class Method(nn.Module):
    def __init__(self, shared, body):
        super().__init__()
        self.shared, self.body = shared, body

    def forward(self, x):
        return self.body(self.shared, x)


def test_methods_share_weights_and_state():
    shared = function(None, fc=nn.Linear(256, 256), memory=torch.randn(256))
    methods = {
        "write": Method(shared, lambda m, x: m.memory.add_(m.fc(x)).sum()),
        "read": Method(shared, lambda m, x: m.fc(x) * m.memory),
    }
    reference, x = copy.deepcopy(methods), torch.randn(256)
    buffer = xdsl_xnnpack.compile({name: export(each, [x]) for name, each in methods.items()}).buffer
    calls = [(name, (torch.randn(256),)) for name in ("read", "write", "read", "write", "write", "read")]
    with torch.no_grad():
        assert_close(run_file(buffer, calls, share_arenas=True), [reference[name](*args) for name, args in calls])
    assert len(buffer) < 1.1 * shared.fc.weight.nbytes


def writer_and_reader(initial):
    shared = function(None, memory=initial)
    methods = {
        "write": Method(shared, lambda m, x: m.memory.add_(x) * 1),
        "read": Method(shared, lambda m, x: m.memory * x),
    }
    return xdsl_xnnpack.compile({name: export(each, [torch.ones(4)]) for name, each in methods.items()})


@pytest.mark.devices("app", "app-mmap")
@pytest.mark.parametrize(("initial", "expected"), [(0.0, [3, 9, 6]), (1.0, [4, 12, 7])])
def test_loading_a_method_leaves_state_as_another_wrote_it(device, initial, expected):
    calls = [(name, (torch.full((4,), 3.0),)) for name in ("write", "read", "write")]
    results = run_file(writer_and_reader(torch.full((4,), initial)).buffer, calls, share_arenas=True)
    assert [result[0].item() for (result,) in results] == expected


@pytest.mark.devices("app", "runtime-1.6")
@pytest.mark.parametrize("order", [("write", "read"), ("read", "write")])
def test_methods_that_share_state_do_not_both_run_on_copies_of_it(device, order):
    buffer, calls = writer_and_reader(torch.zeros(4)).buffer, [(name, (torch.ones(4),)) for name in order]
    assert len(run_file(buffer, calls, share_arenas=True)) == 2
    with pytest.raises(RuntimeError, match="the runtime failed"):
        run_file(buffer, calls)


def adder(total, **parts):
    return function(lambda m, x: m.total.add_(x) * 1, total=total, **parts)


def saved_apart(model):
    torch.export.save(export(model, [torch.ones(4)]), stream := io.BytesIO())
    stream.seek(0)
    return torch.export.load(stream)


def totals(one, other):
    buffer = xdsl_xnnpack.compile({"one": one, "other": other}).buffer
    calls = [(name, (torch.ones(4),)) for name in ("one", "other", "one")]
    return [result[0].item() for (result,) in run_file(buffer, calls, share_arenas=True)]


@pytest.mark.devices("wheel")
def test_buffers_of_one_name_are_one_state_only_if_they_are_one_models():
    x, model = [torch.ones(4)], adder(torch.zeros(4), fc=nn.Linear(2, 2))
    assert totals(export(model, x), export(adder(torch.full((4,), 5.0)), x)) == [1, 6, 2]
    assert totals(saved_apart(model), saved_apart(model)) == [1, 2, 3]
    doubtful = [
        (export(model, x), export(copy.deepcopy(model), x)),
        (saved_apart(model), saved_apart(adder(torch.zeros(4), fc=nn.Linear(2, 2)))),
        (saved_apart(adder(torch.zeros(4))), saved_apart(adder(torch.zeros(4)))),
    ]
    for one, other in doubtful:
        with pytest.raises(xdsl_xnnpack.CompileError, match="each have a buffer total of their own"):
            totals(one, other)
    one, other = doubtful[-1]
    other.state_dict["total"] = one.state_dict["total"]
    assert totals(one, other) == [1, 2, 3]


@pytest.mark.devices("wheel")
def test_negative_zeros_are_not_taken_for_fresh_memory():
    ((result,),) = run_file(writer_and_reader(-torch.zeros(4)).buffer, [("read", (torch.ones(4),))])
    assert result.signbit().all()


@pytest.mark.devices("wheel")
def test_the_report_says_what_shared_state_needs():
    report = writer_and_reader(torch.ones(4)).report
    (state,) = report.shared_state
    assert (state.methods, state.buffers, state.bytes) == (["write", "read"], ["shared.memory"], 16)
    for words in ("write and read share 1 written buffer", "share_memory_arenas = true", "Kotlin and Swift cannot"):
        assert words in str(report)


def test_tied_embedding_is_stored_once():
    model = function(
        lambda m, x: m.norm(m.table(x)) @ m.table.weight.T, table=nn.Embedding(2000, 64), norm=nn.RMSNorm(64)
    )
    nn.init.normal_(model.norm.weight)
    assert len(check(model, torch.tensor([[3, 1999]])).buffer) < 1.05 * model.table.weight.nbytes


def tiny_language_model():
    from transformers import LlamaConfig, LlamaForCausalLM
    from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

    sizes = {"hidden_size": 48, "intermediate_size": 64, "num_attention_heads": 6, "num_key_value_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=100, num_hidden_layers=2, initializer_range=0.3, **sizes)).eval()
    model.generation_config.update(use_cache=True, cache_implementation="static")
    return model, TorchExportableModuleWithStaticCache(model, batch_size=1, max_cache_len=16)


@pytest.mark.parametrize("strict", [False, True])
def test_static_cache_wrapper_prefills_and_decodes(strict):
    model, wrapper = tiny_language_model()
    tokens, length = torch.randint(100, (1, 9)), torch.export.Dim("length", min=2, max=12)

    def exported(count, shapes=None):
        inputs = {"input_ids": tokens[:, :count].clone(), "cache_position": torch.arange(count)}
        return torch.export.export(wrapper, (), inputs, dynamic_shapes=shapes, strict=strict)

    shapes = {"input_ids": {1: length}, "cache_position": {0: length}}
    result = xdsl_xnnpack.compile({"prefill": exported(3, shapes), "decode": exported(1)})
    calls = [("prefill", (tokens[:, :5].clone(), torch.arange(5)))]
    calls += [("decode", (tokens[:, at : at + 1].clone(), torch.tensor([at]))) for at in range(5, 9)]
    with torch.no_grad():
        assert_close(
            torch.cat([logits for (logits,) in run_file(result.buffer, calls, share_arenas=True)], 1),
            model(tokens).logits,
        )
    for method in (0, 1):
        delegates, kernels = instructions(result.buffer, method)  # the first call ends at the check on the angles
        assert (delegates, kernels.count("index_put_"), kernels.count("index_put")) == (
            4,
            4,
            0,
        )
    assert [op.name for op in result.module.walk()].count("xnnpack.cos") == 2  # once in each method


@pytest.mark.devices("wheel", "app", "cortex-a76")
def test_one_method_prefills_and_decodes_with_the_defaults_of_an_app(device):
    model, wrapper = tiny_language_model()
    tokens, length = torch.randint(100, (1, 16)), torch.export.Dim("length", min=1, max=12)
    inputs = {"input_ids": tokens[:, :3].clone(), "cache_position": torch.arange(3)}
    shapes = {"input_ids": {1: length}, "cache_position": {0: length}}
    result = xdsl_xnnpack.compile(wrapper, (), inputs, dynamic_shapes=shapes)
    calls = [(tokens[:, start:stop].clone(), torch.arange(start, stop)) for start, stop in pairwise((0, 1, 13, 14, 16))]
    with torch.no_grad():
        assert_close(torch.cat([logits for (logits,) in run_file(result.buffer, calls)], 1), model(tokens).logits)
    delegates, kernels = instructions(result.buffer)
    assert (delegates, kernels.count("index_put_"), result.report.shared_state) == (4, 4, [])


@pytest.mark.large
@pytest.mark.devices("wheel")
def test_file_above_two_gigabytes():
    model = function(
        lambda m, x: m.fc(m.b(x) + m.a(x)), a=nn.Embedding(2**20, 288), b=nn.Embedding(2**20, 288), fc=nn.Linear(288, 4)
    )
    x = torch.tensor([0, 2**20 - 1])
    buffer = xdsl_xnnpack.compile(export(model, [x])).buffer
    assert len(buffer) > 2**31
    assert_close(run_file(buffer, [(x,)]), model(x))


def _keeping(index):
    sizes = ({1: torch.export.Dim("n", min=1, max=5)}, None)
    model = function(lambda x, position: x[1].tanh() + position)
    module = xdsl_xnnpack.import_model(model, (torch.ones(2, 3), torch.tensor([0])), dynamic_shapes=(sizes,))
    method_named(module, "forward").attributes[KEEPS_INPUT] = IntegerAttr(index, 64)
    return module


def test_a_kept_input_is_read_in_the_first_call_and_at_position_0():
    one, other, third = (torch.randn(2, n) for n in (4, 4, 2))
    calls = [(one, 7), (other, 1), (third, 0), (third, 1)]
    found = run_file(xdsl_xnnpack.compile(_keeping(0)).buffer, [(x, torch.tensor([at])) for x, at in calls])
    for (got,), x, (_, at) in zip(found, (one, one, third, third), calls):
        assert_close(got, x[1].tanh() + at)
    with pytest.raises(xdsl_xnnpack.CompileError, match="needs a tensor at 1, and a position"):
        xdsl_xnnpack.compile(_keeping(1))
