"""Random graphs on the runtime against eager PyTorch.

The long mode takes a range of seeds, and prints each failure cut down to the lines that cause it:

    PYTHONPATH=test python test/numeric/test_random_graphs.py 0 5000
"""

import copy
import gc
import logging
import random
import sys
import warnings
from collections import Counter

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

import xdsl_xnnpack
from support import assert_close, devices, run_file
from support.compare import special_among, spoiled, with_same_nonfinite
from support.graphs import TOLERANCE, Draw, Graph, exported
from xdsl_xnnpack.runtime.pte import read_plans
from xdsl_xnnpack.runtime.signatures import Signature


def is_covered(call, example, program, model, buffer):
    """The file refuses what export's guards do. And export takes a size to be 2 or more, so it may be wrong below."""
    is_short = any(size < 2 and size != usual for x, y in zip(call, example) for size, usual in zip(x.shape, y.shape))
    is_short |= call[-1].dtype is torch.bool and bool(call[-1].sum() < 2)
    if not is_short and all(x.shape == y.shape for x, y in zip(call, example)):
        return True
    try:
        exported = program.module()(*copy.deepcopy(call))
        if is_short:
            Signature("forward", read_plans(buffer)[0].signature).prepare(call)
            assert_close(exported, model(*copy.deepcopy(call)))
    except (AssertionError, RuntimeError, ValueError, IndexError):
        return False
    return True


def agrees_on_special_values(draw, model, buffer, call):
    """Raises unless the file gives eager's numbers or fails. False if it fails, or if eager's depend on rounding."""
    call = spoiled(call, random.Random(str(model)))
    try:
        want = model(*copy.deepcopy(call))
        for factor in (1 + 4e-6, 1 - 4e-6):
            with sdpa_kernel(SDPBackend.MATH):  # torch's other kernel takes a short row of NaN for a hidden one
                nudged = model(*(x * factor if x.is_floating_point() else x.clone() for x in call))
            assert_close(list(map(with_same_nonfinite, nudged, want)), want, TOLERANCE / 2)
    except (AssertionError, RuntimeError, IndexError):
        return False
    try:
        (got,) = run_file(buffer, [call])
    except RuntimeError:
        assert b"exact_nonfinite" in buffer and not draw.options.get("exact_nonfinite")
        return False
    got = list(map(with_same_nonfinite, got[len(got) - len(want) :], want))
    assert_close(got, want, TOLERANCE, f"with {special_among(call)}")
    return True


def compare(draw, model):
    """Raises if the file is wrong or refused. Says what the graph had."""
    try:
        program, calls = exported(draw, model)
        program = program.run_decompositions() if draw.decomposed else program
    except Exception:
        return ["not exported"]
    buffer = xdsl_xnnpack.compile(program, runtime=devices.current.runtime, **draw.options).buffer
    calls = [call for call in calls if is_covered(call, draw.calls[0], program, model, buffer)]
    for call, got in zip(calls, run_file(buffer, calls)):
        inputs = copy.deepcopy(call)
        want = model(*inputs)
        assert_close(got[len(got) - len(want) :], want, TOLERANCE, f"at {[list(x.shape) for x in call]}")
        written = [after for before, after in zip(call, inputs) if not torch.equal(before, after)]
        if len(written) == len(got) - len(want):
            assert_close(got[: len(written)], written, TOLERANCE, "a written input")
    kinds = {
        "agreed": True,
        "special values": bool(calls) and agrees_on_special_values(draw, model, buffer, calls[0]),
        "dynamic": len({call[0].shape for call in calls}) > 1,
        "empty": any(not call[0].numel() or (draw.selects and not call[-1].any()) for call in calls),
        "branch that writes": any("branch(" in line and "_(" in line for line in model.lines),
        "loop": any("loop(" in line or "scan(" in line for line in model.lines),
    }
    return [kind for kind, present in kinds.items() if present]


def failure(draw, model):
    try:
        compare(draw, model)
    except Exception as found:
        return found
    return None


def reproducer(draw):
    """The model without the lines and outputs that the failure does not need."""
    model = draw.model
    for name in draw.names:
        if name[0] == "v" and failure(draw, single := Graph(draw.weights, model.lines, [name])):
            model = single
            break
    for index in reversed(range(len(model.lines))):
        shorter = Graph(draw.weights, model.lines[:index] + model.lines[index + 1 :], model.outputs)
        model = shorter if failure(draw, shorter) else model
    inputs = [
        f"# x{i}: {x.dtype} {list(x.shape)}{'' if x.is_contiguous() else ' channels last'}"
        + "".join(f", axis {axis} in [{dim.min}, {dim.max}]" for axis, dim in (dims or {}).items())
        for i, (x, dims) in enumerate(zip(draw.calls[0], draw.dynamic_shapes))
    ]
    return "\n".join([f"# {draw.options}{' decomposed' * draw.decomposed}", *inputs, str(model)])


@pytest.mark.parametrize("first", range(0, 120, 20))
def test_random_graphs(first, device):
    kinds = Counter()
    for seed in range(first, first + 20):
        draw = Draw(seed)
        try:
            kinds.update(compare(draw, draw.model))
        except Exception as found:
            raise AssertionError(f"seed {seed}:\n{reproducer(draw)}") from found
    assert kinds["agreed"] >= 16 and kinds["special values"] >= 10


def main(first, last):
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    gc.freeze()
    kinds = Counter()
    for seed in range(first, last):
        draw = Draw(seed)
        try:
            kinds.update(compare(draw, draw.model))
        except Exception as found:
            kinds["failed"] += 1
            print(f"\nseed {seed}: {found!r:.300}\n{reproducer(draw)}", flush=True)
        if seed % 250 == 249 or seed == last - 1:
            print(f"up to seed {seed}: {dict(kinds)}", flush=True)
    return bool(kinds["failed"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
