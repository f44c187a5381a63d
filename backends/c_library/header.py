"""NAME.h, and the names that it gives an app."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..generated.tables import for_comment
from .interface import Interface
from .library import Library
from .words import distinct, fixed_source, identifier, initializer, number, string

PARAMETERS = "xdsl_model *model, const xdsl_tensor *inputs, xdsl_tensor *outputs"
_OWN_NAMES = ("init", "reset", "library", "weights_bytes", "state_bytes", "workspace_bytes", "h_included")


@dataclass(frozen=True)
class Names:
    header: str
    prefix: str
    """Of every function and, in capitals, of every macro."""
    functions: list[str]
    macros: list[str]
    """For the library's methods and its constants."""

    @staticmethod
    def of(name: str, library: Library) -> "Names":
        prefix = identifier(name)
        if not prefix[:1].isalpha() or prefix.lower() == "xdsl":  # with which the names of the types start
            prefix = f"model_{prefix}".rstrip("_")
        interfaces, count = [*(each.interface for each in library.methods), *library.constants], len(library.methods)
        names = [f"{prefix}_{each}" for each in distinct((each.name for each in interfaces), _OWN_NAMES)]
        return Names(f"{name}.h", prefix, names[:count], [each.upper() for each in names[count:]])


def header(library: Library, names: Names) -> str:
    prefix, macro = names.prefix, names.prefix.upper()
    workspace = f"(UINT64_C({library.workspace_bytes}) + UINT64_C({library.worker_bytes}) * (workers))"
    functions = zip(library.methods, names.functions)
    lines = [
        "// A model as a C library, written by xdsl-xnnpack. example.c shows its use.",
        f"#ifndef {macro}_H_INCLUDED\n#define {macro}_H_INCLUDED\n",
        "#include <stddef.h>\n#include <stdint.h>\n",
        '#ifdef __cplusplus\nextern "C" {\n#endif\n',
        fixed_source("api.h"),
        f"#define {macro}_WEIGHTS_BYTES {len(library.weights)}",
        f"#define {macro}_STATE_BYTES {library.state_bytes}",
        "// Without a parallel_for, there is one worker.",
        f"#define {macro}_WORKSPACE_BYTES(workers) {workspace}\n",
        *(f"#define {name} {_constant(each)}" for each, name in zip(library.constants, names.macros)),
        *[""] * bool(library.constants),
        "// Checks the memory, every byte of the weights, and the CPU. Then it resets the state.",
        f"xdsl_status {prefix}_init(xdsl_model *model);\n",
        "// Gives the state its first value.",
        f"xdsl_status {prefix}_reset(xdsl_model *model);\n",
        *(line for method, name in functions for line in _declaration(method.interface, name)),
        "// The same sizes and functions, as data.",
        f"const xdsl_library *{prefix}_library(void);\n",
        "#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
    ]
    return "\n".join(lines)


def _constant(method: Interface) -> str:
    """Several values are an initializer."""
    values = list(map(_literal, method.fixed_results))
    return values[0] if len(values) == 1 else initializer(values)


def _literal(value: object) -> str:
    return number(value) if isinstance(value, int | float) else "NULL" if value is None else string(str(value))


def _declaration(method: Interface, function: str) -> Iterator[str]:
    for at, port in enumerate(method.inputs):
        yield for_comment(f"// inputs[{at}] is {port}{f', {port.note}' if port.note else ''}")
    for at, port in enumerate(method.outputs):
        yield f"// outputs[{at}] is {port.form}, of at most {port.most_bytes} bytes"
    yield f"xdsl_status {function}({PARAMETERS});\n"
