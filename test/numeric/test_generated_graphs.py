"""Random graphs with generated kernels against eager PyTorch: on the runtime, and as C under AddressSanitizer.

Several graphs are the methods of one file. The long mode takes a range of seeds, and prints each graph that fails:

    PYTHONPATH=test python test/numeric/test_generated_graphs.py 0 500
"""

import copy
import functools
import logging
import random
import sys
import warnings
from collections import Counter
from dataclasses import dataclass

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

import xdsl_xnnpack
from support import assert_close, devices, run_file
from support.compare import spoiled, with_same_nonfinite
from support.graphs import TOLERANCE, Draw, exported
from support.kernels import libraries_of, serving
from xdsl_xnnpack.backends.generated.library import Kernels
from xdsl_xnnpack.dialects import gen
from xdsl_xnnpack.interpreter import Machine
from xdsl_xnnpack.ir.methods import methods
from xdsl_xnnpack.runtime.pte import signatures_of

_METHODS = 10


@dataclass
class Method:
    name: str
    draw: Draw
    program: torch.export.ExportedProgram
    calls: list

    def eager(self, call):
        return self.draw.model(*copy.deepcopy(call))

    def check(self, call, got):
        want = self.eager(call)
        got = list(map(with_same_nonfinite, got[len(got) - len(want) :], want))
        assert_close(got, want, TOLERANCE, f"{self.name} at {[list(x.shape) for x in call]}:\n{self.draw.model}\n")

    def takes(self, call, signature):
        """The file refuses what export's guards do. Export takes a size to be 2 or more, and may be wrong below."""
        try:
            if signature:
                signature.prepare(call)
            if call is not self.calls[0]:
                assert_close(self.program.module()(*copy.deepcopy(call)), self.eager(call))
        except (AssertionError, RuntimeError, ValueError, IndexError):
            return False
        return True

    def with_special_numbers(self):
        """A call, unless eager's results for it depend on rounding."""
        call = spoiled(self.calls[0], random.Random(self.name))
        try:
            want = self.eager(call)
            for factor in (1 + 4e-6, 1 - 4e-6):
                with sdpa_kernel(SDPBackend.MATH):
                    nudged = self.eager([x * factor if x.is_floating_point() else x for x in call])
                assert_close(list(map(with_same_nonfinite, nudged, want)), want, TOLERANCE / 2)
        except (AssertionError, RuntimeError, IndexError):
            return None
        return call


@functools.lru_cache(_METHODS)
def method_of(seed):
    draw = Draw(seed)
    try:
        return Method(f"seed_{seed}", draw, *exported(draw, draw.model))
    except Exception:
        return None


def compare(seeds, sanitized=False):
    """Raises if a method is wrong, or fails where it would not on XNNPACK. Counts what was checked."""
    drawn, device = list(filter(None, map(method_of, seeds))), devices.current
    options = {"runtime": device.runtime, "target": device.target}
    result = xdsl_xnnpack.compile({each.name: each.program for each in drawn}, kernels="generated", **options)
    signatures, libraries = signatures_of(result.buffer), [Kernels.of(result.module).built()]
    calls = [(each, call) for each in drawn for call in each.calls if each.takes(call, signatures.get(each.name))]
    found = run_file(result.buffer, [(each.name, call) for each, call in calls], libraries=libraries)
    for (method, call), got in zip(calls, found, strict=True):
        method.check(call, got)
    counts = Counter(generated=sum(any(isinstance(op, gen.Call) for op in f.walk()) for f in methods(result.module)))
    for method in {each.name: each for each, call in calls if call is each.calls[0]}.values():
        if (call := method.with_special_numbers()) is None:
            continue
        try:
            (got,) = run_file(result.buffer, [(method.name, call)], libraries=libraries)
        except RuntimeError:
            on_xnnpack = xdsl_xnnpack.compile(method.program, **options).buffer
            with pytest.raises(RuntimeError):
                run_file(on_xnnpack, [call])
        else:
            method.check(call, got)
            counts["special"] += 1
    for library in libraries_of(result.module) * sanitized:
        with serving(library):
            for method, call in calls:
                method.check(call, Machine(result.module)(*call, method=method.name))
    return counts


@pytest.mark.devices("wheel", "cortex-a76")
def test_random_graphs(device):
    first = 1010 if device == devices.DEFAULT else 1020
    counts = compare(range(first, first + _METHODS), sanitized=device == devices.DEFAULT)
    assert counts["generated"] >= 7 and counts["special"] >= 5


def failure(seeds):
    try:
        compare(seeds)
    except (Exception, pytest.fail.Exception) as found:
        return found
    return None


def main(first, last):
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    failed = 0
    for start in range(first, last, _METHODS):
        seeds = range(start, start + _METHODS)
        for seed in filter(method_of, seeds) if failure(seeds) else ():
            if found := failure([seed]):
                failed += 1
                print(f"\nseed {seed}: {found!r:.300}\n{method_of(seed).draw.model}", flush=True)
        print(f"up to seed {seeds[-1]}: {failed} failed", flush=True)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
