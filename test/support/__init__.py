"""What the numeric tests share. `check` is the usual way in."""

from .compare import assert_close, error
from .numeric import Checked, case, check, check_cases, export, function
from .runtime import instructions, run_file, run_files

__all__ = [
    "Checked",
    "assert_close",
    "case",
    "check",
    "check_cases",
    "error",
    "export",
    "function",
    "instructions",
    "run_file",
    "run_files",
]
