"""The C of a module's generated kernels, and the digest that ties it to the file."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from ...base.errors import CompileError, Declined
from ...dialects import dtypes, gen
from ...dialects.gen.kernels import generated_calls
from ...dialects.regions import DelegateOp
from ...dialects.types import Value, dtype, is_tensor, nbytes
from ...ir.settings import options_of
from ...targets.vector_units import units_for
from .entries import Entry
from .printer import Printed, print_function
from .tables import kernel_symbol, program_text
from .units import UNITS, Unit


@dataclass(frozen=True)
class Variant:
    """The kernels for one vector unit."""

    unit: Unit
    lanes: int
    kernels: dict[str, Printed]
    """Without those that a plainer unit has too."""

    def text(self, names: Iterable[str] | None = None) -> str:
        """A C file with these kernels, or with all."""
        head = f"// The kernels for CPUs with {self.unit.needs}.\n#define LANES {self.lanes}\n"
        return "\n".join([f'{head}#include "model.h"\n#include "vectors.h"\n', *self.definitions(names)])

    def definitions(self, names: Iterable[str] | None = None) -> Iterator[str]:
        for name in self.kernels if names is None else names:
            text, scratch_bytes = self.kernels[name]
            symbol = kernel_symbol(self.unit, name)
            yield f"{text.rstrip()}\n\nXDSL_INTERNAL const XdslKernel {symbol} = {{{name}, {scratch_bytes}}};\n"


@dataclass(frozen=True)
class Program:
    architecture: str
    entries: dict[DelegateOp, Entry]
    variants: list[Variant]
    tables: str
    """program.c, without a word of where the ops came from."""
    commented_tables: str
    """The same for a reader, as far as the option `debug_info` allows."""

    @staticmethod
    def of(module: Operation) -> "Program":
        try:
            entries = {call: Entry.of(call) for call in generated_calls(module)}
        except Declined as reason:
            raise CompileError(f"the memory of generated kernels cannot be planned: {reason}") from None
        calls = [step.call for entry in entries.values() for step in entry.steps]
        names = list(dict.fromkeys(each.function for each in calls))
        variants = _variants(module, calls) if calls else []
        units, options = {each.unit: each.kernels.keys() for each in variants}, options_of(module)
        architecture = (variants[0].unit if variants else UNITS[units_for(options.target)[0].name]).architecture
        plain, commented = (
            program_text(list(entries.values()), names, units, with_origins)
            for with_origins in (False, options.debug_info is not False)
        )
        return Program(architecture, entries, variants, plain, commented)

    @cached_property
    def digest(self) -> str:
        texts = [self.tables, *(each.text() for each in self.variants), *fixed_sources(".h").values()]
        return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:32]

    @property
    def headers(self) -> dict[str, str]:
        model = [
            "// What sets this model's library apart from others in the same app.",
            "#pragma once\n",
            '#include "tables.h"\n',
            f"#ifndef __{self.architecture}__",
            f'#error "These kernels are for {self.architecture}. Compile the model again with another target."',
            "#endif\n",
            f'#define XDSL_DIGEST "{self.digest}"',
            f"#define XDSL_NAME(name) xdsl_{self.digest}_##name\n",
        ]
        return {**fixed_sources(".h"), "model.h": "\n".join(model)}


@cache
def fixed_sources(suffix: str) -> dict[str, str]:
    """The files that are the same for every model: the kernels' C, and the C++ that joins it to the runtime."""
    folders = (Path(__file__).with_name(each) for each in ("c", "shim"))
    found = sorted((file for folder in folders for file in folder.iterdir()), key=lambda file: file.name)
    return {each.name: each.read_text("utf-8") for each in found if each.name.endswith(suffix)}


def _variants(module: Operation, calls: Sequence[gen.Call]) -> list[Variant]:
    libraries = {op.cpu.data: op for op in module.regions[0].block.ops if isinstance(op, gen.Library)}
    units = [unit for unit in UNITS.values() if unit.name in libraries]
    if not libraries:
        raise CompileError(
            "the module calls generated kernels and has no gen.library; run lower-kernels-to-loops first"
        )
    if len(units) < len(libraries) or len({each.architecture for each in units}) > 1:
        raise CompileError(f"no kind of CPU has the vector units {', '.join(libraries)}")
    variants = [_variant(unit, libraries[unit.name], calls) for unit in units]
    return [variants[0], *(_without_repeats(each, variants[0]) for each in variants[1:])]


def _without_repeats(variant: Variant, plainest: Variant) -> Variant:
    """A dot product of bytes is never one: the same C becomes one instruction or six, by the unit's flags."""
    alike = plainest.kernels if variant.lanes == plainest.lanes else {}
    shared = {name: each for name, each in alike.items() if "vdot_bytes" not in each.text}
    return replace(variant, kernels={name: each for name, each in variant.kernels.items() if each != shared.get(name)})


def _variant(unit: Unit, library: gen.Library, calls: Sequence[gen.Call]) -> Variant:
    functions, lanes = library.functions, library.lanes.value.data
    for call in calls:
        if call.function not in functions:
            raise CompileError(f"the gen.library for {unit.name} has no function {call.function!r}")
        operands, parameters = [*call.inputs, call.result], functions[call.function].function_type.inputs.data[:-2]
        if len(operands) != len(parameters) or not all(map(_fits, operands, parameters)):
            raise CompileError(f"a gen.call does not fit the parameters of {call.function!r} for {unit.name}")
    names = dict.fromkeys(each.function for each in calls)
    return Variant(unit, lanes, {name: _printed(functions[name], lanes) for name in names})


def _fits(operand: Value, parameter: Attribute) -> bool:
    """Whether a kernel that keeps within its parameter keeps within the operand."""
    if not is_tensor(operand):
        return isinstance(parameter, IndexType)
    stored = dtypes.I8 if dtype(operand) is dtypes.BOOL else dtype(operand)
    if not isinstance(parameter, MemRefType) or parameter.element_type != stored.element:
        return False
    return parameter.element_count() * stored.itemsize <= nbytes(operand)


def _printed(function: FuncOp, lanes: int) -> Printed:
    """The file and the library both need the text, so it is kept on the function for as long as that is not edited."""
    state = [lanes, *map(_state, function.walk())]
    known = getattr(function, "_printed", None)
    if known is None or known[0] != state:
        known = state, print_function(function, lanes)
        setattr(function, "_printed", known)  # noqa: B010
    return known[1]


def _state(op: Operation) -> tuple[object, ...]:
    return op, op.parent, *op.operands, *op.properties.values(), *op.result_types
