"""Generated kernels against eager PyTorch."""

import random

import torch
from torch.utils._pytree import tree_leaves

from xdsl_xnnpack.dialects import aten, gen, xnnpack
from xdsl_xnnpack.dialects.gen.kernels import SCHEDULE
from xdsl_xnnpack.dialects.prim.records import RecordAttr
from xdsl_xnnpack.importer import import_program
from xdsl_xnnpack.interpreter import Machine
from xdsl_xnnpack.ir.settings import settle
from xdsl_xnnpack.transforms.pipeline import Pipeline

from ..compare import assert_close, special_among, spoiled, with_same_nonfinite
from .cases import Cases
from .server import serving

TARGETS = ("avx2", "avx512", "arm64", "x86-64")
_FREE = (aten.View, aten.SymSizeInt)


def _outside_kernels(module, kind):
    return [op for op in module.walk() if isinstance(op, kind) and not isinstance(op.parent_op(), gen.Fused)]


def _reschedule(module, draw):
    """Any schedule that passes the checks must give the same numbers, whichever the pass would have chosen."""
    for op in [op for op in module.walk() if SCHEDULE in op.attributes]:
        shared = {"panel": draw.choice((16, 32, 48)), "backwards": draw.random() < 0.5}
        counts = {"rows": 6, "vectors": 3, "block": 4}
        entries = {
            unit: {name: draw.randint(1, most) for name, most in counts.items()}
            | {"split": draw.choice(("rows", "columns")), **shared}
            for unit in op.attributes[SCHEDULE].entries
        }
        op.attributes[SCHEDULE] = RecordAttr.of(entries)


def lowered(program, target, only=None, schedules=None):
    """The module after all passes or `only` some, and the names of the ops for which no kernel was generated.

    `schedules` is a random source to draw those from.
    """
    module, left = import_program(program), None
    settle(module, {"target": target, "kernels": "generated"})
    for step in [each for each in Pipeline.of(module).steps if not only or each.name in only]:
        step.apply(module)
        if step.name == "fuse-kernels":
            assert not _outside_kernels(module, xnnpack.Node), "a node that has had no guard would run on XNNPACK"
            left = {op.name for op in _outside_kernels(module, aten.AtenOp) if not isinstance(op, _FREE)}
        if step.name == "schedule-kernels" and schedules:
            _reschedule(module, schedules)
    return module, left


def libraries_of(module):
    return [op for op in module.body.block.ops if isinstance(op, gen.Library)]


def check_kernels(texts, target, seed=0, left=(), any_schedule=False):
    """Checks each expression at several sizes, and with special numbers among its inputs. Gives the kernels' names.

    All work must be generated, but for the ops named in `left`.
    """
    torch.manual_seed(seed)
    model, draw = Cases(texts), random.Random(seed)
    module, found = lowered(model.exported(), target, schedules=draw if any_schedule else None)
    assert left is None or found <= set(left), f"no kernel was generated for {found}"
    calls = model.calls(draw)
    ordinary = len(calls)
    calls += [spoiled(calls[0], draw) for _ in range(2)]
    for library in libraries_of(module):
        with serving(library):
            for at, call in enumerate(calls):
                wanted = [(text, each) for text, found in zip(texts, model(*call)) for each in tree_leaves(found)]
                for (text, want), got in zip(wanted, Machine(module)(*call), strict=True):
                    where = f"{text} on {library.cpu.data} with {special_among(call)[:3] * (at >= ordinary)}"
                    assert_close(got if at < ordinary else with_same_nonfinite(got, want), want, where=where)
    return [name for library in libraries_of(module)[:1] for name in library.functions]
