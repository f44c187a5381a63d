"""The ways in which the compiler says no."""


class CompileError(Exception):
    """The model cannot be compiled. The message names the cause and, where known, the user's line."""

    __module__ = "xdsl_xnnpack"


class UsageError(TypeError, ValueError):
    """An argument or an option is of the wrong kind, or has a value that it cannot have."""


class MismatchError(Exception):
    """The compiled file does not give the model's results. The message names the pass and the op, where it can."""

    __module__ = "xdsl_xnnpack"


class AssertionFailed(RuntimeError):
    """The interpreter met a `prim.assert` that does not hold. The file would return an error code."""


class Declined(Exception):
    """A pattern does not apply. The driver undoes the pattern's work and keeps the message as the reason."""


class PatternError(Exception):
    """A pattern or a pass has a bug. The message names the pass and the op, and the cause is the original error."""


def require(condition: object, reason: str) -> None:
    """Decline with `reason` unless `condition` holds."""
    if not condition:
        raise Declined(reason)
