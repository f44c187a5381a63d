"""The stock runtime, in a child process so that a crash fails one test, and the wheel's own reader."""

import functools
import multiprocessing
import pickle
import tempfile
from pathlib import Path

import torch
from torch.utils._pytree import tree_leaves


@functools.cache
def _runtime():
    """Imported once, before any fork. A thread pool would not survive one."""
    from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
    from executorch.runtime import Runtime

    _unsafe_reset_threadpool(1)
    torch.set_num_threads(1)
    return Runtime.get()


def run_file(buffer, calls):
    """The results of each call, in order, on one loaded program. A call is its arguments, or (method, arguments).

    The program is loaded from a path: some faults of lifetime show only then.
    """
    runtime = _runtime()
    calls = [call if call and isinstance(call[0], str) else ("forward", call) for call in calls]
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child(path):
        try:
            program = runtime.load_program(path)
            methods = {name: program.load_method(name) for name in sorted(program.method_names)}
            outcome = [methods[name].execute(tree_leaves(args)) for name, args in calls]
        except Exception as failure:
            outcome = RuntimeError(f"the runtime failed: {failure}")
        sender.send_bytes(pickle.dumps(outcome))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pte")
        path.write_bytes(buffer)
        process = multiprocessing.get_context("fork").Process(target=child, args=(path,))
        process.start()
        sender.close()
        try:
            outcome = pickle.loads(receiver.recv_bytes())
        except EOFError:
            outcome = None
        process.join()
    assert outcome is not None, f"the runtime died with exit code {process.exitcode}"
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def read_program(buffer):
    from executorch.exir._serialize._program import deserialize_pte_binary

    return deserialize_pte_binary(buffer).program


def instructions(buffer, method=0):
    """The number of delegate calls, and the name of each kernel call without its namespace."""
    plan = read_program(buffer).execution_plan[method]
    calls = [each.instr_args for each in plan.chains[0].instructions]
    kernels = [plan.operators[call.op_index].name.split("::")[1] for call in calls if hasattr(call, "op_index")]
    return sum(hasattr(call, "delegate_index") for call in calls), kernels
