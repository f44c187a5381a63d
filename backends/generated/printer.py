"""Prints a function of a gen.library as C.

Statements keep the order of the ops, since a schedule counts on it to stay within the registers. A value with one use
waits, and becomes part of its user's expression unless a statement comes between. So no load passes a store.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from xdsl.dialects import arith, func, memref, scf, vector
from xdsl.dialects.builtin import IndexType, MemRefType
from xdsl.ir import Block, Operation, SSAValue

from ...base.errors import CompileError
from ...dialects import gen
from . import printer_formulas as formulas
from .printer_formulas import ATOM, PRODUCT, Formula, suffix
from .printer_values import Values, constant_in, lane_in
from .printer_words import BODY_PREFIX, C_TYPES, IN_MEMORY, PAIR, check_function_name, kind_of, literal, number_of

_PARAMETERS = "void *const *tensors, const int64_t *sizes, void *scratch, int64_t worker, int64_t workers"
_SCRATCH_ALIGNMENT = 64
_IN_SCRATCH = {"f32": 4, "i8": 1}
_Key = TypeVar("_Key")


class Printed(NamedTuple):
    text: str
    scratch_bytes: int
    """What each worker needs."""


def print_function(function: func.FuncOp, lanes: int) -> Printed:
    """The text needs `#define LANES` and `#include "vectors.h"` before it."""
    name = function.sym_name.data
    check_function_name(name)
    try:
        return _Printer(function, lanes).printed()
    except CompileError as error:
        raise CompileError(f"the kernel {name} cannot be printed as C: {error}") from None


class _Printer(Values):
    def __init__(self, function: func.FuncOp, lanes: int):
        super().__init__(lanes)
        self.function = function
        self.parameters: list[str] = []
        self.arguments: list[str] = []
        self.elements: dict[SSAValue, str] = {}
        self.read_only: set[SSAValue] = set()
        self.scratch_bytes = 0

    def printed(self) -> Printed:
        self.signature()
        self.block(self.function.body.block)
        name, parameters = self.function.sym_name.data, ",\n    ".join(self.parameters)
        lines = [
            f"KERNEL int {BODY_PREFIX}{name}(\n    {parameters}) {{",
            *self.lines,
            "}\n",
            f"static int {name}({_PARAMETERS}) {{",
            f"  return {BODY_PREFIX}{name}({', '.join(self.arguments)});",
            "}\n",
        ]
        return Printed("\n".join(lines), self.scratch_bytes)

    def signature(self) -> None:
        args = list(self.function.args) if len(self.function.body.blocks) == 1 else []
        if [type(each.type) for each in args[-3:]] != [MemRefType, IndexType, IndexType]:
            raise CompileError("it must be one block whose last arguments are the result, the worker and the workers")
        tensors = sizes = 0
        for each in args[:-2]:
            if isinstance(each.type, IndexType):
                self.integer(each, "size", f"sizes[{sizes}]")
                sizes += 1
            else:
                self.pointer(each, "result" if each is args[-3] else "input", f"tensors[{tensors}]")
                tensors += 1
        self.integer(args[-2], "worker", "worker")
        self.integer(args[-1], "workers", "workers")

    def integer(self, value: SSAValue, role: str, argument: str) -> None:
        self.parameters.append(f"int64_t {self.new_name(value, role)}")
        self.arguments.append(argument)

    def pointer(self, value: SSAValue, role: str, argument: str) -> None:
        type = value.type
        is_flat = isinstance(type, MemRefType) and type.get_num_dims() == 1 and type.get_shape()[0] >= 0
        element = kind_of(type.element_type, self.lanes) if isinstance(type, MemRefType) else None
        if not is_flat or element not in IN_MEMORY:
            raise CompileError(f"{type} is not a flat memref of f32, f16, bf16, i64, i32 or i8")
        self.elements[value] = element
        if role == "input":
            self.read_only.add(value)
        qualifier = "const " if role == "input" else ""
        self.parameters.append(f"{qualifier}{C_TYPES[element]} *restrict {self.new_name(value, role)}")
        self.arguments.append(argument)

    def block(self, block: Block, targets: Sequence[str] = ()) -> None:
        """`targets` are the variables that take what it yields."""
        outer, self.indent = self.indent, self.indent + "  "
        op = block.first_op
        while op is not None:
            if isinstance(op, scf.YieldOp):
                self.assign(targets, op.operands)
            else:
                _PRINTERS.get(type(op), _Printer.computation)(self, op)
            op = op.next_op
        self.flush()
        self.indent = outer

    def assign(self, targets: Sequence[str], values: Sequence[SSAValue]) -> None:
        """All at once, since one's new value may be made of another's old one."""
        moves = [
            (target, value, text) for target, value in zip(targets, values) if (text := self.text(value)) != target
        ]
        assigned: set[str] = set()
        for index, (target, value, text) in enumerate(moves):
            if not assigned.isdisjoint(re.findall(r"\w+", text)):
                moves[index] = target, value, self.declare(value, "next", text)
            assigned.add(target)
        for target, _, text in moves:
            self.statement(f"{target} = {text};")

    def loop(self, op: scf.ForOp) -> None:
        counter, *carried = op.body.block.args
        if self.kind(counter) != "index":
            raise _unknown(op, counter.type)
        start, stop, step = self.text(op.lb), self.simple(op.ub), self.simple(op.step)
        variables = [self.variable(first, op, inner) for first, inner in zip(op.iter_args, carried)]
        for variable, inner, result in zip(variables, carried, op.results):
            self.hold(inner, variable)
            self.hold(result, variable)
        i = self.new_name(counter, "i")
        self.statement(f"ROLLED for (int64_t {i} = {start}; {i} < {stop}; {i} += {step}) {{")
        self.block(op.body.block, variables)
        self.statement("}")

    def branch(self, op: scf.IfOp) -> None:
        condition = self.text(op.cond)
        variables = [self.new_name(each, "chosen") for each in op.results]
        for variable, result in zip(variables, op.results):
            self.statement(f"{C_TYPES[self.kind(result)]} {variable};")
        self.statement(f"if ({condition}) {{")
        self.block(op.true_region.block, variables)
        if op.false_region.blocks and (variables or len(op.false_region.block.ops) > 1):
            self.statement("} else {")
            self.block(op.false_region.block, variables)
        self.statement("}")

    def finish(self, _: func.ReturnOp) -> None:
        self.statement("return 0;")

    def require(self, op: gen.Require) -> None:
        self.statement(f"if (!index_is_within({self.text(op.index)}, {self.text(op.size)})) return 1;")

    def prefetch(self, op: gen.Prefetch) -> None:
        self.statement(f"prefetch({self.text(op.base)}, {self.text(op.index)});")

    def alloca(self, op: memref.AllocaOp) -> None:
        element = kind_of(op.memref.type.element_type, self.lanes)
        if element not in _IN_SCRATCH or op.parent is not self.function.body.block:
            raise CompileError(f"a {op.name} must be of f32 or i8, and outside all loops and branches")
        size = _IN_SCRATCH[element]
        self.pointer(op.memref, "buffer", f"({C_TYPES[element]} *)scratch + {self.scratch_bytes // size}")
        self.scratch_bytes += math.ceil(op.memref.type.get_shape()[0] * size / _SCRATCH_ALIGNMENT) * _SCRATCH_ALIGNMENT

    def element(self, op: Operation, base: SSAValue, indices: Sequence[SSAValue], writes: bool = False) -> str:
        if writes and base in self.read_only:
            raise CompileError(f"a {op.name} writes to an operand")
        return f"{self.text(base)}[{self.text(indices[0])}]"

    def load_scalar(self, op: memref.LoadOp) -> None:
        self.define(op.res, self.element(op, op.memref, op.indices), ATOM)

    def store_scalar(self, op: memref.StoreOp) -> None:
        self.statement(f"{self.element(op, op.memref, op.indices, writes=True)} = {self.text(op.value)};")

    def load(self, op: vector.LoadOp) -> None:
        base, *indices = op.operands
        self.define(op.result, f"vload{suffix(self.kind(op.result)[1:])}(&{self.element(op, base, indices)})", ATOM)

    def store(self, op: vector.StoreOp) -> None:
        value, base, *indices = op.operands
        place = self.element(op, base, indices, writes=True)
        self.statement(f"vstore{suffix(self.elements[base])}(&{place}, {self.text(value)});")

    def load_first(self, op: vector.MaskedLoadOp) -> None:
        if constant_in(op.pass_thru) != 0:
            raise CompileError(f"the other lanes of a {op.name} must be zeros")
        place, count = self.element(op, op.base, op.indices), self.count(op, op.mask)
        self.define(op.result, f"vload_first{suffix(self.elements[op.base])}(&{place}, {count})", ATOM)

    def store_first(self, op: vector.MaskedStoreOp) -> None:
        place, count = self.element(op, op.base, op.indices, writes=True), self.count(op, op.mask)
        value = self.text(op.value_to_store)
        self.statement(f"vstore_first{suffix(self.elements[op.base])}(&{place}, {count}, {value});")

    def count(self, op: Operation, mask: SSAValue) -> str:
        if not isinstance(mask.owner, vector.CreateMaskOp):
            raise CompileError(f"the mask of a {op.name} must come from {vector.CreateMaskOp.name}")
        return self.text(mask.owner.operands[0])

    def mask(self, op: vector.CreateMaskOp) -> None:
        self.kind(op.mask_vector)
        self.texts[op.mask_vector] = f"vfirst({self.simple(op.operands[0])})", ATOM

    def constant(self, op: arith.ConstantOp) -> None:
        kind = self.kind(op.result)
        element = kind.removeprefix("v")
        text = literal(number_of(op), element)
        text = text if kind == element else f"vsplat{suffix(element)}({text})"
        self.texts[op.result] = text, PRODUCT if text[0] == "-" else ATOM

    def broadcast(self, op: vector.BroadcastOp) -> None:
        if self.kind(op.source)[0] == "v":
            raise _unknown(op, op.source.type)
        if lane := lane_in(op.vector):
            self.texts[op.vector] = f"vlane({self.text(lane[0])}, {lane[1]})", ATOM
        elif isinstance(op.source.owner, arith.ConstantOp):
            self.texts[op.vector] = f"vsplat{suffix(self.kind(op.vector)[1:])}({self.text(op.source)})", ATOM
        else:
            self.computation(op)

    def position(self, op: vector.ExtractOp | vector.InsertOp) -> int:
        positions = op.static_position.get_values()
        if len(positions) != 1 or not 0 <= positions[0] < self.lanes:
            raise CompileError(f"a {op.name} needs a constant position below {self.lanes}")
        return positions[0]

    def extract(self, op: vector.ExtractOp) -> None:
        lane = f"{self.simple(op.vector)}[{self.position(op)}]"
        self.texts[op.result] = (f"-{lane}", PRODUCT) if self.kind(op.vector) == "vi1" else (lane, ATOM)

    def insert(self, op: vector.InsertOp) -> None:
        scalar = f"-{self.text(op.source, ATOM)}" if self.kind(op.dest) == "vi1" else self.text(op.source)
        variable = self.variable(op.dest, op, op.result)
        self.statement(f"{variable}[{self.position(op)}] = {scalar};")
        self.hold(op.result, variable)

    def shuffle(self, op: vector.ShuffleOp) -> None:
        lanes = ", ".join(str(max(each, 0)) for each in op.mask.get_values())  # -1 leaves a lane open
        self.define(op.result, f"vshuffle({self.text(op.v1)}, {self.text(op.v2)}, {lanes})", ATOM)

    def fma(self, op: vector.FMAOp) -> None:
        """Always a statement: as part of a later one it would keep its factors in registers until then."""
        a, b, addend = op.operands
        if self.lanes == 4 and lane_in(a):
            a, b = b, a
        kind, lane = self.kind(addend), lane_in(b) if self.lanes == 4 else None
        if kind != "vf32" and not (kind == PAIR and lane):
            raise _unknown(op, addend.type)
        if lane:
            text = f"vfma_lane{suffix(kind[1:])}({self.text(a)}, {self.text(lane[0])}, {lane[1]}, {self.text(addend)})"
        else:
            text = f"vfma({self.text(a)}, {self.text(b)}, {self.text(addend)})"
        self.accumulate(op, addend, text)

    def dot(self, op: gen.Dot) -> None:
        lane = lane_in(op.inputs[0]) if op.kind.data == "bytes" else None
        factor = f"_lane({self.text(lane[0])}, {lane[1]}" if lane else f"({self.text(op.inputs[0])}"
        text = f"vdot_{op.kind.data}{factor}, {', '.join(map(self.text, op.inputs[1:]))})"
        if len(op.inputs) == 3:
            self.accumulate(op, op.inputs[2], text)
        else:
            self.hold(op.result, self.declare(op.result, "product", text))

    def add_in_order(self, op: gen.Accumulate) -> None:
        self.accumulate(op, op.total, f"vaccumulate_{op.parts.data}({self.text(op.total)}, {self.text(op.term)})")

    def load_words(self, op: gen.LoadWords) -> None:
        place, count = self.element(op, op.base, [op.index]), op.count.value.data
        whole = {1: f"vload_word(&{place})", self.lanes: f"vload_words(&{place})"}
        self.define(op.result, whole.get(count, f"vload_first_words(&{place}, {count})"), ATOM)

    def store_words(self, op: gen.StoreWords) -> None:
        self.statement(f"vstore_words(&{self.element(op, op.base, [op.index], writes=True)}, {self.text(op.words)});")

    def unpack(self, op: gen.Unpack) -> None:
        self.define(op.result, f"v{op.part.data}({self.text(op.input)})", ATOM)

    def extremum(self, op: arith.MaximumfOp | arith.MinimumfOp) -> None:
        bound = constant_in(op.rhs)
        if bound is None or math.isnan(bound) or self.kind(op.result) != "vf32":
            self.computation(op)
        else:
            self.apply(formulas.WITH_A_BOUND[type(op)], op)

    def integer_arithmetic(self, op: arith.AddiOp | arith.MuliOp | arith.SubiOp) -> None:
        lhs, rhs = op.operands
        are_literals = isinstance(rhs.owner, arith.ConstantOp) and isinstance(lhs.owner, arith.ConstantOp)
        if are_literals and self.kind(lhs) == "index":  # on which C would work in 32 bits
            formula = formulas.BY_RESULT[type(op), "index"]
            self.apply(formula._replace(template=f"(int64_t){formula.template}"), op)
        else:
            self.computation(op)

    def compare_indices(self, op: arith.CmpiOp) -> None:
        relation = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        self.apply(_formula(formulas.COMPARISONS, (relation, self.kind(op.lhs)), op, relation), op)

    def compare(self, op: gen.Compare) -> None:
        self.apply(_formula(formulas.COMPARISONS, (op.relation.data, self.kind(op.lhs)), op, op.lhs.type), op)

    def function_of_lanes(self, op: gen.Apply) -> None:
        self.apply(formulas.FUNCTIONS[op.function.data], op)

    def convert(self, op: gen.Convert) -> None:
        kinds = self.kind(op.input), self.kind(op.result)
        self.apply(_formula(formulas.CONVERSIONS, kinds, op, f"{op.input.type} to {op.result.type}"), op)

    def reduction(self, op: vector.ReductionOp) -> None:
        how = op.kind.data.value if op.acc is None else "an accumulator"
        self.apply(_formula(formulas.REDUCTIONS, (how, self.kind(op.vector)), op, f"{how} on {op.vector.type}"), op)

    def computation(self, op: Operation) -> None:
        if len(op.results) != 1 or type(op) not in _COMPUTATIONS:
            raise CompileError(f"{op.name} is not an op of kernels")
        result = op.results[0]
        self.apply(_formula(formulas.BY_RESULT, (type(op), self.kind(result)), op, result.type), op)

    def apply(self, formula: Formula, op: Operation) -> None:
        text = formula.template.format(*map(self.text, op.operands, formula.needs))
        self.define(op.results[0], text, formula.binds)


def _formula(table: Mapping[_Key, Formula], key: _Key, op: Operation, detail: object) -> Formula:
    if (formula := table.get(key)) is None:
        raise _unknown(op, detail)
    return formula


def _unknown(op: Operation, detail: object) -> CompileError:
    return CompileError(f"{op.name} with {detail} is not an op of kernels")


_COMPUTATIONS = {op for op, _ in formulas.BY_RESULT}
_PRINTERS: dict[type[Operation], Callable[[_Printer, Any], None]] = {
    scf.ForOp: _Printer.loop,
    scf.IfOp: _Printer.branch,
    func.ReturnOp: _Printer.finish,
    gen.Require: _Printer.require,
    gen.Prefetch: _Printer.prefetch,
    gen.Compare: _Printer.compare,
    gen.Apply: _Printer.function_of_lanes,
    gen.Convert: _Printer.convert,
    gen.Dot: _Printer.dot,
    gen.Accumulate: _Printer.add_in_order,
    gen.LoadWords: _Printer.load_words,
    gen.StoreWords: _Printer.store_words,
    gen.Unpack: _Printer.unpack,
    memref.AllocaOp: _Printer.alloca,
    memref.LoadOp: _Printer.load_scalar,
    memref.StoreOp: _Printer.store_scalar,
    vector.LoadOp: _Printer.load,
    vector.StoreOp: _Printer.store,
    vector.MaskedLoadOp: _Printer.load_first,
    vector.MaskedStoreOp: _Printer.store_first,
    vector.CreateMaskOp: _Printer.mask,
    vector.BroadcastOp: _Printer.broadcast,
    vector.ExtractOp: _Printer.extract,
    vector.InsertOp: _Printer.insert,
    vector.ShuffleOp: _Printer.shuffle,
    vector.FMAOp: _Printer.fma,
    vector.ReductionOp: _Printer.reduction,
    arith.ConstantOp: _Printer.constant,
    arith.CmpiOp: _Printer.compare_indices,
    **dict.fromkeys([arith.MaximumfOp, arith.MinimumfOp], _Printer.extremum),
    **dict.fromkeys([arith.AddiOp, arith.SubiOp, arith.MuliOp], _Printer.integer_arithmetic),
}
