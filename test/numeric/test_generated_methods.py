"""Generated kernels among the rest of a method, on the runtime: state, branches, loops, and ops that stay outside."""

import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

import xdsl_xnnpack
from support import assert_close, check, devices, export, function, run_file
from support.kernels import Cases
from xdsl_xnnpack.backends.generated.library import Kernels
from xdsl_xnnpack.dialects import gen, prim
from xdsl_xnnpack.importer import import_program
from xdsl_xnnpack.ir.settings import settle
from xdsl_xnnpack.ir.text import load_ir, save_ir
from xdsl_xnnpack.transforms.pipeline import Pipeline


def holders(module):
    """The kinds of op round the delegate calls of generated kernels."""
    return {type(op.parent_op().parent_op()) for op in module.walk() if isinstance(op, gen.Call)}


def test_state_and_results_that_are_inputs_views_or_constants(device):
    def step(self, x, y):
        before = self.total * 1
        self.total.add_(self.layer(x).tanh().sum(0))
        y.mul_(2)
        z = x.exp()
        return before, self.total.view(1, 5) + 1, x, x.view(-1), z, z.view(-1), z, self.layer.bias, y[1:]

    calls = [(torch.randn(3, 4), torch.randn(3)) for _ in range(3)]
    model = function(step, layer=nn.Linear(4, 5), total=torch.randn(5))
    assert holders(check(model, *calls[0], more=calls[1:], kernels="generated").module)


def test_branches_and_loops_whose_size_varies(device):
    def run(self, x, count):
        weight = self.weight
        y = torch.cond(count > 1, lambda x: F.linear(x, weight).tanh(), lambda x: x.softmax(-1), (x,))
        return torch.while_loop(lambda left, _: left > 0, lambda left, y: (left - 1, y @ weight + 1), (count, y))[1]

    calls = [(torch.randn(rows, 5), torch.tensor(count)) for rows, count in ((3, 2), (9, 0), (1, 3), (2, 1))]
    model, sizes = function(run, weight=torch.randn(5, 5) / 3), ({0: Dim("rows", min=1, max=9)}, None)
    checked = check(model, *calls[0], more=calls[1:], dynamic_shapes=sizes, kernels="generated", each_pass=False)
    assert {prim.Cond, prim.WhileLoop} <= holders(checked.module)


def test_what_stays_on_xnnpack_is_guarded_against_a_kernels_result(device):
    """A transposed convolution with gaps is not generated, and its input may hold any number."""
    x = torch.randn(1, 2, 3, 4)
    spoiled = x.clone()
    spoiled[0, 1, 1, 2] = math.inf
    model = function(lambda self, x: self.layer(x * 2).tanh(), layer=nn.ConvTranspose2d(2, 3, 2, stride=3))
    checked = check(model, x, more=[(spoiled,)], kernels="generated", each_pass=False)
    assert checked.ops["gen.call"] and checked.ops["xnnpack.conv_transpose2d"]


def test_methods_that_share_a_layer_beside_one_without_kernels(device):
    layer, x = nn.Linear(9, 17), torch.randn(3, 9)
    models = {
        "plain": layer,
        "gated": function(lambda self, x: F.silu(self.layer(x)), layer=layer),
        "double": function(lambda x: x.double()),
    }
    programs = {name: export(model, (x,)) for name, model in models.items()}
    result = xdsl_xnnpack.compile(
        programs, kernels="generated", runtime=devices.current.runtime, target=devices.current.target
    )
    found = run_file(result.buffer, [(name, (x,)) for name in models], libraries=[Kernels.of(result.module).built()])
    assert_close(found, [model(x) for model in models.values()])
    assert sum(isinstance(op, gen.Call) for op in result.module.walk()) == 2


def test_ir_after_each_pass_goes_through_a_file_to_the_same_kernels(tmp_path):
    texts = [
        "F.max_pool2d(F.conv2d(x(1, 2, 70, 70), w(32, 2, 1, 1), w(32)).relu(), 2)",
        "F.conv2d(x(b, 48, 8, 8), w(48, 48, 3, 3), padding=1)",
        "F.scaled_dot_product_attention(x(1, 2, 3, 4), x(1, 2, 5, 4), x(1, 2, 5, 4), is_causal=True)",
        "torch.where(mask(m, 1), F.embedding(ids(5, m), w(5, 3)), -inf)",
    ]
    program, digests = Cases(texts).exported(), []
    for through_files in (False, True):
        module = import_program(program)
        settle(module, {"target": "arm64", "kernels": "generated"})
        for step in Pipeline.of(module).steps:
            step.apply(module)
            if through_files and "kernels" in step.name:
                save_ir(module, path := tmp_path / f"{step.name}.mlir")
                (module := load_ir(path)).verify()
        digests.append(Kernels.of(module).digest)
    assert digests[0] == digests[1]
