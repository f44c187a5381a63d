"""One check for a model: the IR before and after every pass, and then the file, against eager PyTorch."""

import copy
from collections import Counter
from dataclasses import dataclass

import pytest
import torch
from torch.utils._pytree import tree_leaves

from xdsl_xnnpack.backends.generated.library import Kernels
from xdsl_xnnpack.emitter import emit
from xdsl_xnnpack.importer import import_program
from xdsl_xnnpack.interpreter import Machine
from xdsl_xnnpack.ir.guard_ops import guard_ops
from xdsl_xnnpack.ir.methods import methods
from xdsl_xnnpack.ir.settings import settle
from xdsl_xnnpack.transforms.pipeline import Pipeline

from . import devices
from .compare import assert_close
from .runtime import instructions, run_file


class _Function(torch.nn.Module):
    def __init__(self, body, parts):
        super().__init__()
        self.body, self.takes_self = body, bool(parts)
        for name, part in parts.items():
            if isinstance(part, torch.nn.Module | torch.nn.Parameter):
                setattr(self, name, part)
            else:
                self.register_buffer(name, part)

    def forward(self, *args):
        return self.body(self, *args) if self.takes_self else self.body(*args)


def function(body, **parts):
    """A function as a module. With `parts` (layers, parameters, buffers) it takes the module as its first argument."""
    return _Function(body, parts).eval()


def export(model, args, dynamic_shapes=None, **options):
    """`dynamic_shapes` has one entry for each argument."""
    if not isinstance(model, torch.nn.Module):
        model = function(model)
    if dynamic_shapes and isinstance(model, _Function):
        dynamic_shapes = (tuple(dynamic_shapes),)
    return torch.export.export(model, copy.deepcopy(tuple(args)), dynamic_shapes=dynamic_shapes, **options)


def ops_of(module):
    """All ops but those that only guard against NaN, infinities and extreme values."""
    guards = {op for method in methods(module) for op in guard_ops(method)}
    return [op for op in module.walk() if op not in guards]


@dataclass
class Checked:
    module: object
    buffer: bytes
    libraries: tuple = ()
    """What `run_file` needs for generated kernels."""

    @property
    def delegates(self):
        return instructions(self.buffer)[0]

    @property
    def kernels(self):
        return instructions(self.buffer)[1]

    @property
    def ops(self):
        """How often each op occurs in the final IR, apart from the guards."""
        return Counter(op.name for op in ops_of(self.module))


def check(
    model,
    *args,
    more=(),
    dynamic_shapes=None,
    kernels=None,
    stock_kernels=None,
    tolerance=None,
    decomposed=False,
    each_pass=True,
    **options,
):
    """Compile a module or function and compare it with eager on `args`, and then on each tuple in `more`.

    `kernels` is the set of kernels that may be called: () means that all runs on XNNPACK. Or it is "generated", as for
    `compile`, and `stock_kernels` is that set. `decomposed` applies run_decompositions() first. Other keywords are
    those of `compile`; the runtime and target are the device's.
    """
    is_generated = kernels == "generated"
    if is_generated:
        options["kernels"], kernels = kernels, stock_kernels
    model = model if isinstance(model, torch.nn.Module) else function(model)
    calls, reference = [args, *more], copy.deepcopy(model)
    with torch.no_grad():
        expected = [copy.deepcopy(tree_leaves(reference(*copy.deepcopy(call)))) for call in calls]
    program = export(model, args, dynamic_shapes)
    module = import_program(program.run_decompositions() if decomposed else program)

    def compare(results, where):
        for got, want in zip(results, expected):
            assert_close(got[len(got) - len(want) :], want, tolerance, where)  # written inputs come first

    settle(module, {"runtime": devices.current.runtime, "target": devices.current.target, **options})
    for step in [None, *Pipeline.of(module).steps]:
        if step:
            step.apply(module)
        if each_pass:
            module.verify()
            machine = Machine(module)
            compare([machine(*tree_leaves(call)) for call in calls], f"after {step.name if step else 'import'}")
    checked = Checked(module, emit(module), (Kernels.of(module).built(),) if is_generated else ())
    compare(run_file(checked.buffer, calls, libraries=checked.libraries), "on the runtime")
    if kernels is not None:
        assert set(checked.kernels) <= set(kernels), f"unexpected kernels: {checked.kernels}"
    return checked


def case(name, model, *args, **keywords):
    """A row for `check_cases`: the arguments of `check`. A tuple stands for random floats of that shape."""
    return pytest.param(model, args, keywords, id=name)


def check_cases(*cases, **shared):
    """A test function that checks each case. Unless told otherwise, all of it must run on XNNPACK."""

    def filled(args):
        return [torch.randn(each) if isinstance(each, tuple) else each for each in args]

    @pytest.mark.parametrize(("model", "args", "keywords"), cases)
    def test(model, args, keywords):
        keywords = {"kernels": (), **shared, **keywords}
        keywords["more"] = [filled(call) for call in keywords.get("more", ())]
        check(model, *filled(args), **keywords)

    return test
