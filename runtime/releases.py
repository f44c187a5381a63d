"""Whether the installed ExecuTorch works with the installed torch, and runs a file."""

from importlib.metadata import version
from typing import Any

from ..targets.runtimes import release
from .pte import Contents


def installed_runtime() -> Any:
    """ExecuTorch's `Runtime`. Up to 1.5 it links against torch, yet lets pip install it beside any release of that."""
    try:
        from executorch.runtime import Runtime
    except ImportError as error:
        raise ValueError(
            f"executorch {version('executorch')} does not load beside torch {version('torch')} ({error}); "
            "run `pip install --upgrade executorch`, which also installs the torch that it needs"
        ) from error
    return Runtime.get()


def require_installed_runtime(contents: Contents) -> None:
    installed = version("executorch")
    if contents.runtime and release(contents.runtime) > release(installed):
        usable = ".".join(map(str, release(installed)))
        raise ValueError(
            f"the file needs ExecuTorch {contents.runtime}, and {installed} is installed; "
            f'to run it here, compile with runtime="{usable}" (--runtime {usable})'
        )
