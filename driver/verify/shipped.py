"""What `verify` runs: a .pte, or a model's C library as it is built for this machine."""

import platform

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ...backends.c_library.folder import sources
from ...backends.c_library.library import Library
from ...backends.generated.toolchain import Source, Toolchain
from ...decide.programs import runs_here
from ...dialects.arguments import LiteralType
from ...dialects.regions import yielded
from ...dialects.types import is_tensor
from ...ir import methods
from ...ir.settings import options_of
from ...runtime.runnable import BuiltLibrary, Passing, Runnable
from ..job import Built

_NAME, _ENTRY_POINT = "model", "model_library"


def shipped(built: Built) -> Runnable | BuiltLibrary:
    return built_here(built.c_library, built.module) if built.c_library else built.runnable


def built_here(library: Library, module: ModuleOp) -> BuiltLibrary:
    """For a target that this CPU cannot run, that is the portable variant."""
    flags = ("-fvisibility=default", *["-DXDSL_PORTABLE"] * (not runs_here(options_of(module))))
    texts = sources(library, _NAME)
    code = [Source(text, flags) for name, text in texts.items() if name.endswith(".c")]
    headers = {name: text for name, text in texts.items() if name.endswith(".h")}
    shared_library = Toolchain.find(platform.machine()).library(code, headers, {}, [_ENTRY_POINT])
    passing = {each.sym_name.data: _passing(each) for each in methods.methods(module)}
    return BuiltLibrary(shared_library, _ENTRY_POINT, library.weights, passing)


def _passing(method: FuncOp) -> Passing:
    inputs = [each.index for each in method.args if not isinstance(each.type, LiteralType)]
    passing = Passing(inputs, methods.channels_last_inputs(method), [])
    passing.results.extend(("input", index) for index in methods.written_inputs(method))
    outputs = 0
    for value in yielded(method.body)[len(passing.results) :]:
        if isinstance(value.type, LiteralType):
            passing.results.append(("fixed", value.type.data))
        else:
            passing.results.append(("tensor" if is_tensor(value) else "number", outputs))
            outputs += 1
    return passing
