"""From torch.export's programs to the aten dialect."""

from .archive import load_program, load_programs
from .constant_methods import constant_method
from .program import import_program

__all__ = ["constant_method", "import_program", "load_program", "load_programs"]
