"""Running a file on the current device, and reading it with the wheel's own reader."""

import tempfile
from pathlib import Path

from torch.utils._pytree import tree_leaves

from xdsl_xnnpack.dialects.prim.checks import ORDINARY
from xdsl_xnnpack.runtime.pte import signatures_of

from . import devices


def run_files(buffers, calls, share_arenas=False, libraries=()):
    """The results of each (file index, method, arguments), with all files and `libraries` loaded in one process."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.pte") for index in range(len(buffers))]
        for path, buffer in zip(paths, buffers):
            path.write_bytes(buffer)
        flat = [(file, method, tree_leaves(args)) for file, method, args in calls]
        return devices.current.run(paths, flat, share_arenas, libraries)


def run_file(buffer, calls, share_arenas=False, libraries=()):
    """The results of each call, in order, on one loaded program. A call is its arguments, or (method, arguments)."""
    named = (call if call and isinstance(call[0], str) else ("forward", call) for call in calls)
    return run_files([buffer], [(0, *call) for call in named], share_arenas, libraries)


def read_program(buffer):
    from executorch.exir._serialize._program import deserialize_pte_binary

    return deserialize_pte_binary(buffer).program


def _guard_instructions(plan):
    """Each comparison with the guards' limit, and the second branch of the jump on its result."""
    calls, found, flags = [each.instr_args for each in plan.chains[0].instructions], set(), set()
    for at, call in enumerate(calls):
        if hasattr(call, "op_index") and plan.operators[call.op_index].name == "aten::lt":
            if getattr(plan.values[call.args[1]].val, "double_val", None) == ORDINARY**2:
                found.add(at)
                flags.add(call.args[-1])
        elif getattr(call, "cond_value_index", None) in flags:
            second = call.destination_instruction
            found.update(range(second, calls[second - 1].destination_instruction))
    return found


def instructions(buffer, method=0):
    """The number of delegate calls, and the name of each kernel call without its namespace.

    Left out are the calls that test the inputs' sizes or values, those that are there to fail, and exact branches.
    """
    plan = read_program(buffer).execution_plan[method]
    signature = signatures_of(buffer).get(plan.name)
    numbered = enumerate(plan.chains[0].instructions)
    guards = _guard_instructions(plan)
    calls = [
        each.instr_args for at, each in numbered if not (at in guards or (signature and signature.only_checks(at)))
    ]
    kernels = [plan.operators[call.op_index].name.split("::")[1] for call in calls if hasattr(call, "op_index")]
    return sum(hasattr(call, "delegate_index") for call in calls), kernels
