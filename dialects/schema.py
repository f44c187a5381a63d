"""Ops whose arguments follow a schema, as torch's do. All three dialects are built on this.

A leading tensor argument is simply an operand. Any other argument is a property, left out when it has its default
value. A property holds a literal in which `Slot`s stand for operands, so `size = [%n, 64]` is one property.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from xdsl import irdl
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import OpTrait, Pure
from xdsl.utils.exceptions import VerifyException

from ..base.errors import Declined
from . import dtypes
from .arguments import ArgumentAttr, Slot, format_argument, parse_argument, print_argument
from .dtypes import DType
from .sizes import Sym
from .traits import Canonicalizable
from .types import BoolType, FloatType, IntType, Value, is_tensor, layout, members

REQUIRED: Any = object()

_LITERALS: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (float, int),
    "bool": (bool,),
    "scalar": (int, float, bool),
    "str": (str,),
    "dtype": (DType,),
    "any": (int, float, bool, str),
}
_RUN_TIME_TYPES: dict[str, tuple[type, ...]] = {
    "int": (IntType,),
    "float": (FloatType,),
    "bool": (BoolType,),
    "scalar": (IntType, FloatType, BoolType),
    "any": (Attribute,),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    """tensor, int, float, bool, scalar, str, dtype or any."""
    is_list: bool = False
    optional: bool = False
    optional_items: bool = False
    default: Any = REQUIRED

    @staticmethod
    def parse(text: str) -> Parameter:
        """Read `dim: int[]? = None`."""
        match = re.fullmatch(r"(\w+): (\w+)(\?(?=\[))?(\[\])?(\?)?(?: = (.*))?", text)
        if not match:
            raise VerifyException(f"{text!r} is not a parameter")
        name, kind, optional_items, is_list, optional, default = match.groups()
        value = REQUIRED if default is None else dtypes.BY_NAME.get(default) or ast.literal_eval(default)
        value = tuple(value) if isinstance(value, list) else value
        return Parameter(name, kind, bool(is_list), bool(optional), bool(optional_items), value)

    @property
    def type_name(self) -> str:
        return f"{self.kind}{'?' * self.optional_items}{'[]' * self.is_list}{'?' * self.optional}"

    def __str__(self) -> str:
        text = f"{self.name}: {self.type_name}"
        if self.default is REQUIRED:
            return text
        default = list(self.default) if isinstance(self.default, tuple) else self.default
        return f"{text} = {default.name if isinstance(default, DType) else repr(default)}"

    def accepts(self, value: Any) -> bool:
        if value is None:
            return self.optional
        if not self.is_list:
            return self._accepts_item(value)
        if not isinstance(value, tuple):
            return False
        return all(self.optional_items if item is None else self._accepts_item(item) for item in value)

    def _accepts_item(self, item: Any) -> bool:
        if self.kind == "any" and isinstance(item, tuple | DType):
            return True
        if not isinstance(item, SSAValue):
            return type(item) in _LITERALS.get(self.kind, ())
        if self.kind == "tensor":
            return is_tensor(item)
        return isinstance(item.type, _RUN_TIME_TYPES.get(self.kind, ()))


def parse_parameters(text: str) -> tuple[Parameter, ...]:
    return tuple(Parameter.parse(each) for each in re.split(r", (?=\w+:)", text) if each)


class SchemaOp(irdl.IRDLOperation):
    """An op with named arguments.

    `op.dim` gives a literal, a `Sym` for an integer that follows from sizes, and a value for a tensor. It raises
    `Declined` for any other number that is known only at run time; `op.argument("dim")` gives that as a value.
    """

    signature: ClassVar[str]
    parameters: ClassVar[dict[str, Parameter]]
    leading: ClassVar[tuple[str, ...]]
    """The required tensor arguments at the front, which need no property."""
    pure: ClassVar[bool] = True

    if TYPE_CHECKING:
        properties: dict[str, Any]

    def __post_init__(self) -> None:
        """xDSL would scan every property for defaults here; ours stay in the schema."""

    @classmethod
    def make(cls, result_types: Sequence[Attribute], *positional: Any, **named: Any) -> Self:
        """Create the op, not yet in a block. `Builder.create` is the usual way."""
        named.update(zip(cls.parameters, positional))
        operands: list[Value] = [named.pop(name) for name in cls.leading]

        def encode(value: Any) -> Any:
            if isinstance(value, SSAValue):
                operands.append(value)
                return Slot(len(operands) - 1)
            return tuple(map(encode, value)) if isinstance(value, list | tuple) else value

        properties: dict[str, Attribute] = {}
        for name, parameter in cls.parameters.items():
            if name in named:
                data = encode(named.pop(name))
                if data != parameter.default or type(data) is not type(parameter.default):
                    properties[name] = ArgumentAttr.interned(data)
        assert not named, f"{cls.name} has no argument {list(named)}"
        return cls.create(operands=operands, result_types=result_types, properties=properties)

    @property
    def input(self) -> Value:
        """The first operand, whatever the schema calls it."""
        return self._operands[0]

    @property
    def result(self) -> Value:
        return self.results[0]

    def argument(self, name: str) -> Any:
        """An argument as it is stored: literals and values, with lists as tuples."""
        if name in self.leading:
            return self._operands[self.leading.index(name)]
        stored = self.properties.get(name)
        if stored is None:
            return self.parameters[name].default
        return _decode(stored.data, self._operands) if stored.slots else stored.data

    def arguments(self, operands: Sequence[Any] | None = None) -> dict[str, Any]:
        """All arguments in schema order. `operands`, such as an interpreter's tensors, stand in for the values."""
        operands = self._operands if operands is None else operands
        found = {name: parameter.default for name, parameter in self.parameters.items()}
        found.update(zip(self.leading, operands))
        for name, stored in self.properties.items():
            found[name] = _decode(stored.data, operands) if stored.slots else stored.data
        return found

    def check(self) -> None:
        """Raise VerifyException if the arguments and results do not fit each other."""

    def runtime_features(self) -> set[str]:
        """What the op needs that not every version of the runtime has, by the names in `targets/executorch`."""
        return set()

    def verify_(self) -> None:
        _verify_order(self)
        slots = {*range(len(self.leading)), *(i for each in self.properties.values() for i in each.slots)}
        if stray := set(range(len(self._operands))) - slots:
            raise VerifyException(f"operand {min(stray)} belongs to no argument")
        try:
            arguments = self.arguments()
        except IndexError:
            raise VerifyException("an argument names an operand that the op does not have") from None
        for name, value in arguments.items():
            if value is REQUIRED:
                raise VerifyException(f"the argument {name} is missing")
            if not self.parameters[name].accepts(value):
                raise VerifyException(f"expected {self.parameters[name]}, not {format_argument(value)}")
        for value in (*self._operands, *self.results):
            for member in filter(is_tensor, members(value.type)):
                layout(member)
        try:
            self.check()
        except Declined:
            return  # The answer depends on a value that is known only at run time.

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arguments: dict[str, Any] = {}
        positional = iter(cls.parameters)

        def parse_one() -> None:
            name = parser.parse_optional_keyword_in(cls.parameters)
            if name is None:
                name = next(positional, None)
            else:
                parser.parse_punctuation("=")
            if name is None or name in arguments:
                parser.raise_error(f"{cls.name} takes ({cls.signature})")
            arguments[name] = parse_argument(parser, f"{cls.name} takes ({cls.signature})")

        if cls.parameters:
            parser.parse_comma_separated_list(parser.Delimiter.NONE, parse_one)
        for name in cls.leading:
            if not isinstance(arguments.get(name), SSAValue):
                parser.raise_error(f"{cls.name} needs a tensor as {name}")
        attributes = parser.parse_optional_attr_dict()
        types = []
        if parser.parse_optional_punctuation(":"):
            types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        op = cls.make(types, **arguments)
        op.attributes.update(attributes)
        return op

    def print(self, printer: Printer) -> None:
        separator, positional = " ", True
        for name, parameter in self.parameters.items():
            if name not in self.properties and name not in self.leading:
                positional = False
                continue
            positional = positional and (parameter.kind in ("tensor", "any") or self.dialect_name() == "prim")
            positional = positional and (parameter.default is REQUIRED or parameter.kind == "tensor")
            printer.print_string(separator if positional else f"{separator}{name} = ")
            print_argument(printer, self.argument(name))
            separator = ", "
        printer.print_op_attributes(self.attributes)
        if self.results:
            printer.print_string(" : ")
            printer.print_list(self.result_types, printer.print_attribute)


def _verify_order(op: SchemaOp) -> None:
    """xDSL accepts a use before its definition. The first op of ours in a block checks them all, in linear time."""
    earlier = op.prev_op
    while earlier is not None and not isinstance(earlier, SchemaOp):
        earlier = earlier.prev_op
    if earlier is not None or (block := op.parent) is None:
        return
    while (outer := block.parent_block()) and not any(isinstance(each, SchemaOp | FuncOp) for each in outer.ops):
        block = outer  # no op there would check it
    ops = list(block.walk(region_first=True))
    later = set(ops)
    for user in ops:
        if any(value.owner in later for value in user.operands):
            raise VerifyException(f"{user.name} uses a value before its definition")
        later.remove(user)


def _decode(data: Any, operands: Sequence[Any]) -> Any:
    if isinstance(data, Slot):
        return operands[data.index]
    return tuple(_decode(item, operands) for item in data) if isinstance(data, tuple) else data


def _known(value: Any, name: str) -> Any:
    if isinstance(value, tuple):
        return tuple(_known(item, name) for item in value)
    if not isinstance(value, SSAValue):
        return value
    if isinstance(value.type, IntType) and isinstance(value.type.data, int | Sym):
        return value.type.data
    raise Declined(f"{name} is known only at run time")


def _accessor(parameter: Parameter, leading: Sequence[str]) -> Callable[[SchemaOp], Any]:
    """Patterns read arguments all the time, so each kind gets the shortest way."""
    name, default = parameter.name, parameter.default
    if name in leading:
        index = leading.index(name)
        return lambda op: op._operands[index]
    if parameter.kind in ("tensor", "any"):
        return lambda op: op.argument(name)

    def read(op: SchemaOp) -> Any:
        stored = op.properties.get(name)
        if stored is None:
            return default
        return _known(_decode(stored.data, op._operands), name) if stored.slots else stored.data

    return read


OpT = TypeVar("OpT", bound=type[SchemaOp])
_ANY_OPERANDS, _ANY_RESULTS = irdl.VarOperandDef(irdl.AnyAttr()), irdl.VarResultDef(irdl.AnyAttr())
_PURE, _CANONICALIZABLE = Pure(), Canonicalizable()
_ARGUMENT = irdl.OptPropertyDef(irdl.BaseAttr(ArgumentAttr))


def schema_op(cls: OpT, *traits: OpTrait) -> OpT:
    """Make an IRDL op of a class that has a `name` and a `signature`."""
    cls.parameters = {parameter.name: parameter for parameter in parse_parameters(cls.signature)}
    leading: list[str] = []
    for parameter in cls.parameters.values():
        if parameter != Parameter(parameter.name, "tensor"):
            break
        leading.append(parameter.name)
    cls.leading = tuple(leading)
    definition = irdl.OpDef(
        cls.name,
        operands=[("ins", _ANY_OPERANDS)],
        results=[("outs", _ANY_RESULTS)],
        properties=dict.fromkeys(list(cls.parameters)[len(leading) :], _ARGUMENT),
        traits=irdl.traits_def(*traits, _CANONICALIZABLE, *[_PURE] * cls.pure),
    )
    for name, member in irdl.get_accessors_from_op_def(definition, SchemaOp.verify_).items():
        setattr(cls, name, member)
    for name, parameter in cls.parameters.items():
        assert name == "input" or not hasattr(Operation, name), name
        setattr(cls, name, property(_accessor(parameter, leading)))
    return cls


def rebuilt(op: SchemaOp, result_types: Sequence[Attribute], replaced: Mapping[Value, Value]) -> SchemaOp:
    """A copy of `op` with some operands replaced, not yet in a block."""
    operands = [replaced.get(operand, operand) for operand in op.operands]
    return op.create(operands=operands, result_types=result_types, properties=op.properties)
