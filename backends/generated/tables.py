"""program.c: the tables from which the back end runs each delegate call. c/tables.h has their types."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from ...base.errors import CompileError
from ...dialects import dtypes, gen, sizes
from ...dialects.sizes import Dim, Symbol
from ...dialects.types import IntType, Value, dtype, is_tensor, numel, rank, shape
from ...ir.locations import Origin, portable
from .entries import Entry, Step
from .units import Unit

_TYPES = {dtypes.F32: "FLOAT32", dtypes.I64: "INT64", dtypes.I32: "INT32", dtypes.BOOL: "BOOL"}
_TYPES |= {dtypes.F16: "FLOAT16", dtypes.BF16: "BFLOAT16", dtypes.I8: "INT8"}
_INT64_MAX = 2**63 - 1
_Units = Mapping[Unit, Collection[str]]
"""From the plainest to the most capable, each with its own kernels. For the others it runs those of the plainest."""


def program_text(entries: Sequence[Entry], kernels: Sequence[str], units: _Units, with_origins: bool) -> str:
    """`kernels` are the functions' names."""
    lines = ["// The steps of each delegate call, and where their tensors lie.", '#include "program.h"', ""]
    fields = [".digest = XDSL_DIGEST"]
    if entries:
        lines += kernel_numbers(kernels) + variant_tables(kernels, units) + entry_tables(entries, with_origins)
        fields += [f'.needs = "{next(iter(units)).needs}"', f".variant_count = {len(units)}", ".variants = variants"]
        fields += [f".entry_count = {len(entries)}", ".entries = entries"]
    return "\n".join(lines + braced("XdslProgram XDSL_NAME(program) =", (f"{each}," for each in fields)))


def kernel_symbol(unit: Unit, kernel: str) -> str:
    return f"XDSL_NAME({unit.name}_{kernel})"


def braced(head: str, lines: Iterable[str], end: str = ";") -> list[str]:
    return [f"{head} {{", *(f"  {line}" for line in lines), f"}}{end}", ""]


def counted_array(type: str, items: Sequence[object]) -> str:
    """A count and an array. C has no empty ones."""
    return f"{len(items)}, (const {type}[]){{{', '.join(map(str, items))}}}" if items else "0, 0"


def kernel_numbers(kernels: Sequence[str]) -> list[str]:
    return braced("enum", (f"KERNEL_{each}," for each in kernels))


def variant_tables(kernels: Sequence[str], units: _Units, test: str | None = None) -> list[str]:
    """Defines `variants`. `test` names a function that replaces each unit's test of the CPU."""
    lines: list[str] = []
    for unit, own in units.items():
        symbols = [kernel_symbol(unit if each in own else next(iter(units)), each) for each in kernels]
        lines += [f"extern const XdslKernel {each};" for each in symbols]
        lines += braced(f"static const XdslKernel *const {unit.name}[] =", (f"&{each}," for each in symbols))
    rows = (f"{{{test or f'has_{unit.name}'}, {unit.name}}}," for unit in reversed(list(units)))
    return lines + braced("static const XdslVariant variants[] =", rows)


def entry_tables(entries: Sequence[Entry], with_origins: bool) -> list[str]:
    """Defines `entries`."""
    lines: list[str] = []
    for number, entry in enumerate(entries):
        lines += _sizes(number, entry) + _steps(number, entry, with_origins)
    rows = (line for number, entry in enumerate(entries) for line in _entry(number, entry))
    return lines + braced("static const XdslEntry entries[] =", rows)


def _entry(number: int, entry: Entry) -> list[str]:
    arguments = ", ".join(map(_argument, [*entry.inputs, *entry.outputs]))
    return [
        f"{{{len(entry.inputs)}, {len(entry.outputs)}, (const XdslArgument[]){{{arguments}}}, sizes_{number},",
        f" /* weights */ {counted_array('int64_t', [each.nbytes for each in entry.weights])},",
        f" /* workspace */ {entry.workspace_bytes}, {len(entry.steps)}, steps_{number}}},",
    ]


def _argument(value: Value) -> str:
    if is_tensor(value) and dtype(value) in _TYPES:
        return f"{{XDSL_{_TYPES[dtype(value)]}, {rank(value)}, 0, 0}}"
    least, most = sizes.bounds(_size_of(value))
    return f"{{XDSL_INTEGER, 0, {int(max(least, -_INT64_MAX))}, {int(min(most, _INT64_MAX))}}}"


def _size_of(integer: Value) -> Dim:
    if not isinstance(integer.type, IntType) or integer.type.data is None:
        raise CompileError(f"generated kernels cannot take a value of type {integer.type}")
    return integer.type.data


def _steps(number: int, entry: Entry, with_origins: bool) -> list[str]:
    def lines(step: Step) -> list[str]:
        places = [f"{{XDSL_{place.region.upper()}, {place.at}}}" for place in step.tensors]
        threads = "XDSL_PARALLEL" if step.call.parallel else "XDSL_SERIAL"
        return [
            *([f"// {_described(step.call)}"] if with_origins else []),
            f"{{KERNEL_{step.call.function}, {threads},",
            f" /* tensors */ {counted_array('XdslPlace', places)},",
            f" /* integers */ {counted_array('int32_t', step.integers)}}},",
        ]

    return braced(f"static const XdslStep steps_{number}[] =", (line for step in entry.steps for line in lines(step)))


def _described(call: gen.Call) -> str:
    origins = (replace(each, file=portable(each.file)) for each in map(Origin.at, call.origins))
    places = dict.fromkeys(str(each) for each in origins if each.file or each.module)
    text = " at ".join(filter(None, [", ".join(call.about.entries.get("ops", ())), "; ".join(places)]))
    return for_comment(text)


def for_comment(text: str) -> str:
    """A backslash, or the trigraph for one, would take the next line into the comment."""
    return "".join(each if each.isprintable() and each not in "\\?" else "_" for each in text)


def _sizes(number: int, entry: Entry) -> list[str]:
    symbols: dict[Symbol, str] = {}
    for at, value in enumerate(entry.inputs):
        if not is_tensor(value) and (form := sizes.linear_form(_size_of(value))):
            symbol, scale, offset = form
            solved = f"arguments[{at}]" if (scale, offset) == (1, 0) else f"((arguments[{at}] - {offset}) / {scale})"
            symbols.setdefault(symbol, solved)
    wanted = [numel(each) if is_tensor(each) else _size_of(each) for each in entry.inputs]
    wanted += [dim for each in entry.outputs for dim in shape(each)]
    if unknown := [each for each in sizes.symbols(*wanted) if each not in symbols]:
        raise CompileError(f"a call of generated kernels depends on the size {unknown[0]}, and no operand gives it")
    lines = [f"sizes[{at}] = {size_expression(dim, symbols)};" for at, dim in enumerate(wanted)]
    return braced(f"static void sizes_{number}(const int64_t *arguments, int64_t *sizes)", lines, end="")


def size_expression(dim: Dim, symbols: Mapping[Symbol, str]) -> str:
    def factor(atom: Symbol | sizes.Call) -> str:
        if isinstance(atom, Symbol):
            return symbols[atom]
        return f"size_{atom.function}({size_expression(atom.left, symbols)}, {size_expression(atom.right, symbols)})"

    def term(monomial: sizes.Monomial, coefficient: int) -> str:
        return " * ".join([str(coefficient)] * (coefficient != 1 or not monomial) + list(map(factor, monomial)))

    return str(dim) if isinstance(dim, int) else " + ".join(term(*each) for each in dim.terms)
