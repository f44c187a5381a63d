"""The files of a C library. Those in detail/ are the same for every model."""

from collections.abc import Iterator

from ..generated import tables
from ..generated.program import Program, fixed_sources
from ..generated.tables import braced, counted_array
from .data import checksum
from .header import PARAMETERS, Names, header
from .instruction_sets import is_native, kernels_file
from .interface import Port
from .library import Library
from .words import filled, fixed_source, initializer, string

_SHARED_HEADERS = ("cpu.h", "sizes.h", "tables.h", "vector")
"""How the names start of those that a back end's library has too."""


def files(library: Library, name: str) -> dict[str, bytes]:
    names, texts = Names.of(name, library), sources(library, name)
    compiled = " ".join(each for each in texts if each.endswith(".c"))
    texts["CMakeLists.txt"] = filled("CMakeLists.txt", PREFIX=names.prefix, SOURCES=compiled)
    texts["example.c"] = filled("example.c", PREFIX=names.prefix, HEADER=names.header)
    return {file: text.encode() for file, text in texts.items()} | {f"{name}.weights": library.weights}


def sources(library: Library, name: str) -> dict[str, str]:
    """The library's own C files and headers."""
    names = Names.of(name, library)
    hidden_names = f"#define XDSL_NAME(name) xdsl_{len(names.prefix)}{names.prefix}_##name"
    code = {f"{names.prefix}_methods.c": "\n".join(_methods_file(library, names, hidden_names))}
    for at, variant in enumerate(library.program.variants):
        code[f"{names.prefix}_kernels_{variant.unit.name}.c"] = kernels_file(variant, hidden_names, at == 0)
    details = {file: text for file, text in fixed_sources(".h").items() if file.startswith(_SHARED_HEADERS)}
    details |= {file: fixed_source(file) for file in ("calls.h", "kernels.h", "numbers.h")}
    return {names.header: header(library, names), **code, **{f"detail/{file}": text for file, text in details.items()}}


def _methods_file(library: Library, names: Names, hidden_names: str) -> Iterator[str]:
    entries = list(library.program.entries.values())
    operands = (len(each) for entry in entries for step in entry.steps for each in (step.tensors, step.integers))
    yield f'// The model\'s methods, and the steps in which they run its kernels.\n#include "{names.header}"\n'
    yield f"{hidden_names}\n#define MOST_OPERANDS {max(operands, default=1)}"
    yield '#include "detail/calls.h"\n#include "detail/numbers.h"\n'
    yield from _variants(library.program)
    yield from tables.entry_tables(entries, library.with_origins) if entries else ()
    for at, method in enumerate(library.methods):
        yield from _infos(f"inputs_of_{at}", method.interface.inputs)
        yield from _infos(f"outputs_of_{at}", method.interface.outputs)
        yield f"static xdsl_status body_of_{at}(Call *call, const xdsl_tensor *inputs, xdsl_tensor *outputs) {{"
        yield f"  const xdsl_tensor_info *input_infos = inputs_of_{at}, *output_infos = outputs_of_{at};"
        yield from (*method.lines, "}\n")
    yield from _descriptions(library, names)
    yield f"xdsl_status {names.prefix}_init(xdsl_model *model) {{ return init_model(&program, model); }}\n"
    yield f"xdsl_status {names.prefix}_reset(xdsl_model *model) {{ return reset_model(&program, model); }}\n"
    for at, function in enumerate(names.functions):
        call = f"return call_method(&program, body_of_{at}, model, inputs, outputs);"
        yield from braced(f"xdsl_status {function}({PARAMETERS})", [call], end="")
    yield f"const xdsl_library *{names.prefix}_library(void) {{ return &library; }}\n"


def _variants(program: Program) -> list[str]:
    if not program.variants:
        return ["static const XdslVariant variants[] = {{on_any_cpu, 0}};\n"]
    plainest, units = program.variants[0], {each.unit: each.kernels.keys() for each in program.variants}
    kernels = list(plainest.kernels)
    return [
        *tables.kernel_numbers(kernels),
        f'#if {is_native(program.architecture)}\n#include "detail/cpu.h"\n',
        *tables.variant_tables(kernels, units),
        "#else",
        *tables.variant_tables(kernels, {plainest.unit: kernels}, test="on_any_cpu"),
        "#endif\n",
    ]


def _infos(name: str, ports: list[Port]) -> list[str]:
    return braced(f"static const xdsl_tensor_info {name}[] =", [f"{each.info}," for each in ports] or ["{0}"])


def _descriptions(library: Library, names: Names) -> Iterator[str]:
    rows = []
    for at, ((interface, *_), function) in enumerate(zip(library.methods, names.functions)):
        ports = len(interface.inputs), f"inputs_of_{at}", len(interface.outputs), f"outputs_of_{at}"
        rows.append(f"{initializer([string(interface.name), *ports, function])},")
    yield from braced("static const xdsl_method methods[] =", rows)
    fields = [
        f".weights_bytes = {len(library.weights)}, .state_bytes = {library.state_bytes},",
        f".workspace_bytes = {library.workspace_bytes}, .worker_bytes = {library.worker_bytes},",
        f".init = {names.prefix}_init, .reset = {names.prefix}_reset,",
        f".method_count = {len(rows)}, .methods = methods,",
    ]
    yield from braced("static const xdsl_library library =", fields)
    needs = "".join(each.unit.needs for each in library.program.variants[:1])
    fields = [
        f"&library, UINT64_C({checksum(library.weights):#x}),",
        f"{string(f'this CPU lacks {needs}; compile the model for another target, or build with -DXDSL_PORTABLE')},",
        "sizeof variants / sizeof *variants, variants,",
        f"{counted_array('StateBuffer', list(map(initializer, library.state)))},",
    ]
    yield from braced("static const Program program =", fields)
