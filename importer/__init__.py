"""From torch.export's programs to the aten dialect."""

from .archive import load_program, load_programs
from .program import import_program

__all__ = ["import_program", "load_program", "load_programs"]
