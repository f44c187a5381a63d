"""Random graphs on the runtime against eager PyTorch.

The long mode takes a range of seeds, and prints each failure cut down to the lines that cause it:

    PYTHONPATH=test python test/numeric/test_random_graphs.py 0 5000
"""

import copy
import gc
import logging
import sys
import warnings
from collections import Counter

import pytest
import torch
from torch._dynamo.exc import UserError

import xdsl_xnnpack
from support import assert_close, devices, run_file
from support.graphs import TOLERANCE, Draw, Graph


def exported(draw, model):
    """The program and its calls. Where torch.export cannot keep the sizes free, they are static."""
    example = tuple(x.clone() for x in draw.calls[0])
    if any(draw.dynamic_shapes):
        try:
            return torch.export.export(model, example, dynamic_shapes=(tuple(draw.dynamic_shapes),)), draw.calls
        except (UserError, RuntimeError):
            pass
    return torch.export.export(model, example), draw.calls[:1]


def compare(draw, model):
    """Raises if the file is wrong or refused. Says which kind of graph it was."""
    try:
        program, calls = exported(draw, model)
        program = program.run_decompositions() if draw.decomposed else program
    except Exception:
        return "not exported"
    results = run_file(xdsl_xnnpack.compile(program, runtime=devices.current.runtime, **draw.options).buffer, calls)
    for call, got in zip(calls, results):
        inputs = copy.deepcopy(call)
        want = model(*inputs)
        assert_close(got[len(got) - len(want) :], want, TOLERANCE, f"at {[list(x.shape) for x in call]}")
        written = [after for before, after in zip(call, inputs) if not torch.equal(before, after)]
        if len(written) == len(got) - len(want):
            assert_close(got[: len(written)], written, TOLERANCE, "a written input")
    return "dynamic" if len(calls) > 1 else "static"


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
            kinds[compare(draw, draw.model)] += 1
        except Exception as found:
            raise AssertionError(f"seed {seed}:\n{reproducer(draw)}") from found
    assert kinds["not exported"] <= 2


def main(first, last):
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    gc.freeze()
    kinds = Counter()
    for seed in range(first, last):
        draw = Draw(seed)
        try:
            kinds[compare(draw, draw.model)] += 1
        except Exception as found:
            kinds["failed"] += 1
            print(f"\nseed {seed}: {found!r:.300}\n{reproducer(draw)}", flush=True)
        if seed % 250 == 249 or seed == last - 1:
            print(f"up to seed {seed}: {dict(kinds)}", flush=True)
    return bool(kinds["failed"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
