"""PyTorch's own samples of each operator, as functions of their tensors."""

import functools
import random

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from xdsl_xnnpack import CompileError, compile

from . import devices
from .compare import error, special_among, spoiled, with_same_nonfinite
from .numeric import export
from .runtime import run_file

TOLERANCE = 1e-4
"""What `verify` allows. Differences below a hundredth of it count as none, as results of about 0 are all noise."""
_UNDEFINED = ("empty", "resize_")
_ANY_INDEX = ("topk", "kthvalue")
_UNDEFINED_ON_NAN = ("bucketize", "searchsorted", "linalg.lu", "lu")
"""Boundaries must be sorted, and pivots must compare."""


@functools.cache
def operators():
    from torch.testing._internal import common_methods_invocations as database

    database.wrapper_set_seed = lambda op, *args, **kwargs: op(*args, **kwargs)  # it would hide that an op is random
    usable = (op for op in database.op_db if op.supports_dtype(torch.float32, "cpu"))
    return {op.full_name: op for op in usable if not any(word in op.full_name for word in _UNDEFINED)}


def _as_function(op, sample):
    leaves, spec = tree_flatten(((sample.input, *sample.args), sample.kwargs))

    def call(*tensors):
        given = iter(tensors)
        args, kwargs = tree_unflatten([next(given) if torch.is_tensor(each) else each for each in leaves], spec)
        return op(*args, **kwargs)

    return call, [each.clone(memory_format=torch.contiguous_format) for each in leaves if torch.is_tensor(each)]


def programs(name, count, seed=0):
    """Up to `count` samples as (program, inputs, results), without those that are random or that do not export."""
    torch.manual_seed(seed)
    samples = list(operators()[name].sample_inputs("cpu", torch.float32, set_seed=False))
    for sample in random.Random(f"{name} {seed}").sample(samples, min(count, len(samples))):
        try:
            call, inputs = _as_function(operators()[name], sample)
            state, want = torch.get_rng_state(), tree_leaves(call(*(each.clone() for each in inputs)))
            program = export(call, inputs)
        except Exception:  # whatever torch itself cannot do
            continue
        if torch.equal(state, torch.get_rng_state()) and not any(getattr(each, "is_sparse", False) for each in want):
            yield program, inputs, want


def refusal(program):
    try:
        compile(program)
    except CompileError as found:
        return str(found)
    return None


def check(name, program, inputs, want):
    buffer = compile(program, runtime=devices.current.runtime).buffer
    _compare(name, run_file(buffer, [inputs])[0], want)
    if name.startswith(_UNDEFINED_ON_NAN):
        return
    count = 1 if "conv" in name else len(inputs)  # whether a filter's NaN meets the padding depends on torch's kernel
    special = spoiled(inputs[:count], random.Random(f"{name} {[each.shape for each in inputs]}")) + inputs[count:]
    try:
        want = tree_leaves(program.module()(*(each.clone() for each in special)))
    except (RuntimeError, IndexError, ValueError):  # eager refuses such numbers
        return
    (got,) = run_file(buffer, [special])
    got = list(map(with_same_nonfinite, got[len(got) - len(want) :], want))
    _compare(f"{name} with {special_among(special)}", got, want)


def _compare(name, got, want):
    pairs = list(zip(got[len(got) - len(want) :], want, strict=True))
    for actual, expected in pairs[: 1 if name.startswith(_ANY_INDEX) else None]:
        if expected is not None and (found := error(actual, expected)) > TOLERANCE:
            is_noise = found < float("inf") and torch.allclose(actual, expected, 0, TOLERANCE / 100)
            assert is_noise, f"{name} is off by {found:.3g}\n{actual}\n{expected}"
