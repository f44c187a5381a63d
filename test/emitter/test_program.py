"""The ET12 program, as the wheel's own reader sees it."""

import itertools
import os
import random
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support import assert_close, check, export, function, instructions, run_file
from support.runtime import read_program
from xdsl_xnnpack import compile
from xdsl_xnnpack.emitter import emit, memory
from xdsl_xnnpack.emitter.segments import ALIGNMENT, SLACK
from xdsl_xnnpack.interpreter import interpret
from xdsl_xnnpack.ir.text import load_ir


def plan_of(model, *args, **keywords):
    (plan,) = read_program(check(model, *args, each_pass=False, **keywords).buffer).execution_plan
    return plan


def test_signature_and_instructions():
    shapes = [{0: torch.export.Dim("n", min=1, max=7)}, None]
    plan = plan_of(
        lambda x, i: x.tanh().index_select(1, i), torch.randn(3, 4), torch.tensor([3, 1]), dynamic_shapes=shapes
    )
    tensors = [plan.values[index].val for index in (*plan.inputs, *plan.outputs)]
    assert plan.name == "forward"
    assert [(each.sizes, each.scalar_type.name, each.shape_dynamism.name) for each in tensors] == [
        ([7, 4], "FLOAT", "DYNAMIC_BOUND"),
        ([2], "LONG", "STATIC"),
        ([7, 2], "FLOAT", "DYNAMIC_BOUND"),
    ]
    assert [each.id for each in plan.delegates] == ["XnnpackBackend"]
    *checks, last = ((each.name, each.overload) for each in plan.operators)
    assert last == ("aten::index_select", "out")
    assert all(name.startswith(("executorch_prim::", "aten::sym_size")) for name, _ in checks)  # in the runtime's core
    delegate, kernel = (each.instr_args.args for each in plan.chains[0].instructions[-2:])
    assert delegate == [plan.inputs[0], kernel[0]]
    assert kernel[2:] == [plan.inputs[1], *plan.outputs, *plan.outputs]


def test_a_channels_last_input_declares_its_order():
    plan = plan_of(nn.Conv2d(3, 2, 1), torch.randn(1, 3, 4, 5).to(memory_format=torch.channels_last))
    x = plan.values[plan.inputs[0]].val
    assert (x.sizes, list(x.dim_order)) == ([1, 3, 4, 5], [0, 2, 3, 1])


def test_a_static_view_takes_no_instruction():
    assert check(lambda x: x.atan().view(-1).atan(), torch.randn(3, 4)).kernels == ["atan", "atan"]


def test_a_chain_reuses_two_buffers():
    def chain(x):
        for _ in range(12):
            x = x.atan()
        return x

    assert plan_of(chain, torch.randn(1024)).non_const_buffer_sizes == [0, 2 * 4096 + SLACK]


def test_buffers_that_live_together_never_overlap():
    draw = random.Random(0)
    for _ in range(100):
        births = [draw.randrange(30) for _ in range(25)]
        buffers = [memory.Buffer(draw.randrange(500), first, first + draw.randrange(8)) for first in births]
        size = memory.plan(buffers)
        assert all(each.offset % ALIGNMENT == 0 and each.offset + each.size + SLACK <= size for each in buffers)
        for a, b in itertools.combinations(buffers, 2):
            together = max(a.first, b.first) <= min(a.last, b.last)
            assert not together or max(a.offset, b.offset) >= min(a.offset + a.size, b.offset + b.size)


def test_equal_weights_are_stored_once():
    """Once for a kernel and for two subgraphs, and also under a second name."""
    table = torch.randn(256, 256)
    model = function(
        lambda m, i: F.linear(F.linear(F.embedding(i, m.table), m.table).atan(), m.twin),
        table=table,
        twin=table.clone(),
    )
    checked = check(model, torch.tensor([5, 255]), each_pass=False, tolerance=1e-3)
    assert checked.delegates == 2
    assert table.nbytes < len(checked.buffer) < 1.1 * table.nbytes


def test_a_broadcast_constant_does_not_swell_the_file():
    model = function(lambda m, x: x + m.row.expand(1024, 1024) * 2, row=torch.randn(1024))
    assert len(check(model, torch.randn(1024, 1024), each_pass=False).buffer) < 20_000


_COMPILE = """
import sys, xdsl_xnnpack, torch
xdsl_xnnpack.compile(torch.export.load(sys.argv[1])).save(sys.argv[2])
assert not any(name.split(".")[0] == "executorch" for name in sys.modules)
"""


def test_another_process_gives_the_same_bytes_without_executorch(tmp_path):
    layers = nn.Conv2d(2, 8, 3), nn.BatchNorm2d(8), nn.GELU(), nn.Flatten(2), nn.TransformerEncoderLayer(4, 2, 8)
    torch.export.save(export(nn.Sequential(*layers).eval(), (torch.randn(1, 2, 4, 4),)), saved := tmp_path / "m.pt2")
    first, second = (compile(torch.export.load(saved)).buffer for _ in range(2))
    command = [sys.executable, "-c", _COMPILE, saved, tmp_path / "m.pte"]
    subprocess.run(command, check=True, env={**os.environ, "PYTHONHASHSEED": "7"})
    assert first == second == (tmp_path / "m.pte").read_bytes()


_PASSED_ON = """
func.func @forward(%x: tensor<4xf32>, %flag: tensor<i1>) -> (tensor<2x2xf32>, tensor<4xf32>) {
  %earlier = aten.erf %x : tensor<4xf32>
  %square = aten.view %earlier, size = [2, 2] : tensor<2x2xf32>
  %chosen = prim.cond %flag -> tensor<2x2xf32> {
    prim.yield %square
  } else {
    %given = aten.view %x, size = [2, 2] : tensor<2x2xf32>
    %other = aten.neg %given : tensor<2x2xf32>
    prim.yield %other
  }
  %later = aten.neg LATER : tensor<4xf32>
  return %chosen, %later : tensor<2x2xf32>, tensor<4xf32>
}
"""


@pytest.mark.parametrize(("later", "copies"), [("%x", 0), ("%earlier", 1)])
def test_a_branch_that_passes_a_tensor_on_copies_it_only_if_it_is_read_later(later, copies, tmp_path):
    (path := tmp_path / "branch.mlir").write_text(_PASSED_ON.replace("LATER", later))
    module, calls = load_ir(path), [(torch.randn(4), torch.tensor(flag)) for flag in (True, False)]
    assert instructions(emit(module))[1].count("clone") == copies
    assert_close(run_file(emit(module), calls), [interpret(module, *call) for call in calls])
