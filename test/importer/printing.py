"""What the importer's lit files share."""

import torch
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.xdsl_opt_main import xDSLOptMain

from support.numeric import export
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.importer import import_program

torch.manual_seed(0)
_CONTEXT = xDSLOptMain(args=[]).ctx


def show(label, model, *args, locations=False, **options):
    """Print a label and then the imported IR, which must verify and read back unchanged, or else the refusal."""
    print(f"case {label}")
    try:
        module = import_program(export(model, args, **options))
    except CompileError as error:
        print(f"CompileError: {error}")
        return
    module.verify()
    assert str(Parser(_CONTEXT, str(module)).parse_module()) == str(module)
    Printer(print_debuginfo=locations).print_op(module)
    print()
