"""The stock runtime, in a child process so that a crash fails one test, and the wheel's own reader."""

import contextlib
import functools
import multiprocessing
import pickle
import tempfile
from pathlib import Path

import torch
from torch.utils._pytree import tree_leaves


def _serve(connection, other_end):
    other_end.close()
    from executorch.runtime import Runtime

    def run(path, calls):
        program = Runtime.get().load_program(path)
        methods = {name: program.load_method(name) for name in sorted(program.method_names)}
        return [methods[name].execute(args) for name, args in calls]

    with contextlib.suppress(EOFError):
        while request := connection.recv_bytes():
            try:
                outcome = run(*pickle.loads(request))
            except Exception as failure:
                outcome = RuntimeError(f"the runtime failed: {failure}")
            connection.send_bytes(pickle.dumps(outcome))


@functools.cache
def _child():
    """One child serves every file until a crash ends it. A thread pool would not survive the fork."""
    import executorch.runtime  # noqa: F401
    from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool

    _unsafe_reset_threadpool(1)
    torch.set_num_threads(1)
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, ours), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def run_file(buffer, calls):
    """The results of each call, in order, on one loaded program. A call is its arguments, or (method, arguments).

    The program is loaded from a path: some faults of lifetime show only then.
    """
    calls = [call if call and isinstance(call[0], str) else ("forward", call) for call in calls]
    process, connection = _child()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pte")
        path.write_bytes(buffer)
        try:
            connection.send_bytes(pickle.dumps((path, [(name, tree_leaves(args)) for name, args in calls])))
            outcome = pickle.loads(connection.recv_bytes())
        except (EOFError, ConnectionError):
            _child.cache_clear()
            process.join()
            raise AssertionError(f"the runtime died with exit code {process.exitcode}") from None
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
