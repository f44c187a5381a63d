"""The Python wheel's runtime, in a child process so that a crash fails one test."""

import contextlib
import ctypes
import functools
import multiprocessing
import pickle
import sys

import torch

from xdsl_xnnpack.runtime import internals


def _results(paths, calls, cache, libraries):
    from executorch.runtime import Runtime

    for library in libraries:
        ctypes.CDLL(library)
    with internals.weights_cache(True) if cache else contextlib.nullcontext():
        programs = [Runtime.get().load_program(path) for path in paths]
        for program in programs:
            for name in sorted(program.method_names):
                program.load_method(name)
    return [programs[file].load_method(method).execute(list(map(_plain, inputs))) for file, method, inputs in calls]


def _plain(x):
    """The binding aborts on an empty tensor with the strides of a larger one."""
    return x.new_empty(x.shape) if torch.is_tensor(x) and not x.numel() else x


def _serve(connection, other_end, other_wheel):
    other_end.close()
    if other_wheel:
        sys.path.insert(0, str(other_wheel.parent))
    with contextlib.suppress(EOFError):
        while request := connection.recv_bytes():
            try:
                outcome = _results(*pickle.loads(request))
            except Exception as failure:
                outcome = RuntimeError(f"the runtime failed: {failure}")
            connection.send_bytes(pickle.dumps(outcome))


@functools.cache
def _child(other_wheel):
    """One child serves every file until a crash ends it. A thread pool would not survive the fork."""
    internals.set_thread_count(1)
    torch.set_num_threads(1)
    ours, theirs = multiprocessing.Pipe()
    context = multiprocessing.get_context("spawn" if other_wheel else "fork")
    process = context.Process(target=_serve, args=(theirs, ours, other_wheel), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def run(paths, calls, cache, other_wheel=None, libraries=()):
    """The results of each (file index, method, flat inputs)."""
    process, connection = _child(other_wheel)
    try:
        connection.send_bytes(pickle.dumps((paths, calls, cache, libraries)))
        outcome = pickle.loads(connection.recv_bytes())
    except (EOFError, ConnectionError):
        _child.cache_clear()
        process.join()
        raise AssertionError(f"the runtime died with exit code {process.exitcode}") from None
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
