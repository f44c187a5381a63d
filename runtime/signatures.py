"""Between a caller's arguments and the flat, dense tensors that the runtime takes without checking."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from xdsl.context import Context
from xdsl.parser import Parser

from ..base.torch_internals import tree_leaves
from ..dialects import dtypes, sizes
from ..dialects.size_syntax import parse_sizes
from ..dialects.sizes import Dim
from ..emitter import input_sizes
from ..ir.torch_bridge import to_torch_dtype

_ANY = object()


@dataclass(frozen=True)
class Input:
    name: str
    dtype: torch.dtype | None = None
    """None for anything but a tensor."""
    shape: tuple[Dim, ...] = ()
    channels_last: bool = False
    literal: Any = _ANY

    def __str__(self) -> str:
        if self.dtype is None:
            return self.name if self.literal is _ANY else f"{self.name} = {self.literal!r}"
        layout = " channels-last" * self.channels_last
        return f"{self.name}: {str(self.dtype).removeprefix('torch.')}{_spans(self.shape)}{layout}"


class Signature:
    def __init__(self, method: str, described: Mapping[str, Any]):
        self.method = method
        self.inputs = [_input(index, each) for index, each in enumerate(described["inputs"])]
        self.written: list[int] = described["written"]
        self._arguments = ast.literal_eval(described["input_nesting"] or repr((tuple(range(len(self.inputs))), {})))
        self._results = ast.literal_eval(described["output_nesting"] or "None")
        self._is_flat = described["input_nesting"] is None
        self._guards = {condition: _size(slack) for condition, slack in described.get("guards", {}).items()}
        self._failures: dict[str, str] = dict(described.get("failures", {}))
        self._accepted: object = None

    def __str__(self) -> str:
        return f"{self.method}({', '.join(map(str, self.inputs))})"

    def leaves(self) -> tuple[list[int], list[int]]:
        """The positions that the nestings of the arguments and of the results refer to."""
        return tree_leaves(self._arguments), [] if self._results is None else tree_leaves(self._results)

    def flatten(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sequence[Any]:
        positional, keywords = self._arguments
        if len(args) != len(positional) or kwargs.keys() != keywords.keys():
            expected, given = _counted(positional, keywords), _counted(args, kwargs)
            raise TypeError(f"{self} takes {expected}; given {given}")
        if self._is_flat:
            return args
        found = dict(self._leaves((positional, keywords), (args, kwargs)))
        return [found[index] for index in range(len(self.inputs))]

    def _leaves(self, template: Any, given: Any) -> Iterator[tuple[int, Any]]:
        if isinstance(template, int):
            yield template, given
            return
        if isinstance(template, dict):
            fields = given if isinstance(given, Mapping) else getattr(given, "__dict__", {})
            if not fields.keys() >= template.keys() or (fields is given and len(fields) != len(template)):
                raise TypeError(f"{self.method}: expected a dict with the keys {list(template)}, given {_kind(given)}")
            pairs = [(template[key], fields[key]) for key in template]
        elif isinstance(given, list | tuple) and len(given) == len(template):
            pairs = zip(template, given)
        else:
            raise TypeError(f"{self.method}: expected a sequence of {len(template)}, given {_kind(given)}")
        for pair in pairs:
            yield from self._leaves(*pair)

    def prepare(self, flat: Sequence[Any]) -> list[Any]:
        """Checks flat inputs, and lays each tensor out as the method reads it."""
        if len(flat) != len(self.inputs):
            raise TypeError(f"{self} takes {len(self.inputs)} inputs; given {len(flat)}")
        ready = [self._prepared(expected, given) for expected, given in zip(self.inputs, flat)]
        shapes = [getattr(each, "shape", ()) for each in ready]
        if shapes != self._accepted:
            self._check_shapes(shapes)
            self._accepted = shapes
        return ready

    def _prepared(self, expected: Input, given: Any) -> Any:
        if expected.dtype is None:
            literal = expected.literal
            if literal is _ANY:
                return given
            if isinstance(given, torch.Tensor) or not (given == literal or repr(given) == repr(literal)):
                raise ValueError(self._wrong(expected, f"{literal!r}, which was fixed at export", repr(given)))
            return literal
        if not isinstance(given, torch.Tensor):
            raise TypeError(self._wrong(expected, "a torch.Tensor", _kind(given)))
        if given.dtype is not expected.dtype:
            raise TypeError(self._wrong(expected, expected.dtype, given.dtype))
        if given.dim() != len(expected.shape):
            ranks = f"rank {len(expected.shape)}, {_spans(expected.shape)}", f"rank {given.dim()}, {list(given.shape)}"
            raise ValueError(self._wrong(expected, *ranks))
        if not given.is_cpu or given.layout is not torch.strided:
            raise ValueError(self._wrong(expected, "a dense tensor on the CPU", f"{given.layout} on {given.device}"))
        if given.requires_grad or type(given) is not torch.Tensor:
            given = given.detach().as_subclass(torch.Tensor)
        if not given.numel():  # torch calls any strides contiguous then, and the runtime aborts on unusual ones
            return given.new_empty(given.shape)
        layout = torch.channels_last if expected.channels_last else torch.contiguous_format
        return given.resolve_conj().resolve_neg().contiguous(memory_format=layout)

    def _check_shapes(self, shapes: Sequence[Sequence[int]]) -> None:
        """The file checks the same, but can give only an error code."""
        given = zip(self.inputs, shapes)
        axes = [(each, shape, axis, dim) for each, shape in given for axis, dim in enumerate(each.shape)]
        values: dict[str, Dim] = {}
        setters: dict[str, str] = {}
        for each, shape, axis, dim in axes:
            if (form := sizes.linear_form(dim)) and form[0].name not in values:
                symbol, scale, offset = form
                value, rest = divmod(shape[axis] - offset, scale)
                if rest or not symbol.low <= value <= symbol.high:
                    steps = f" (axis {axis} in steps of {abs(scale)})" if rest else ""
                    raise ValueError(self._wrong(each, f"the shape {_spans(each.shape)}{steps}", list(shape)))
                values[symbol.name], setters[symbol.name] = value, f"axis {axis} of {each.name}"
        for each, shape, axis, dim in axes:
            low, high = sizes.bounds(sizes.substitute(dim, values))
            if not low <= shape[axis] <= high:
                tied = [setters[symbol.name] for symbol in sizes.symbols(dim) if symbol.name in setters]
                wanted = f"{low} on axis {axis}, to go with {' and '.join(tied)}" if tied and low == high else None
                raise ValueError(self._wrong(each, wanted or f"the shape {_spans(each.shape)}", list(shape)))
        for condition, slack in self._guards.items():
            if _fails(slack, values):
                found = ", ".join(f"{each.name}: {list(shape)}" for each, shape in zip(self.inputs, shapes) if shape)
                raise ValueError(f"{self.method} is right only if {condition}; given {found}")

    def failed_assertion(self, log: str) -> str | None:
        """Given the runtime's log of a failed call, the message of the assertion that stopped it, if one did."""
        found = re.search(r"failed at instruction 0:(\d+)", log)
        return self._failures.get(found[1]) if found else None

    def only_checks(self, instruction: int) -> bool:
        """Whether an instruction tests the inputs' sizes, or is there to fail."""
        ends = (int(at) for at, message in self._failures.items() if message == input_sizes.MESSAGE)
        return instruction <= next(ends, -1) or str(instruction) in self._failures

    def _wrong(self, input: Input, expected: object, given: object) -> str:
        return f"{self.method}, input {input.name}: expected {expected}; given {given}"

    def nest(self, outputs: Sequence[Any]) -> Any:
        if self._results is None:
            return outputs[0] if len(outputs) == 1 else tuple(outputs)
        return _filled(self._results, outputs)


def _filled(template: Any, leaves: Sequence[Any]) -> Any:
    if isinstance(template, int):
        return leaves[template]
    if isinstance(template, dict):
        return {key: _filled(each, leaves) for key, each in template.items()}
    return type(template)(_filled(each, leaves) for each in template)


def _input(index: int, described: Mapping[str, Any]) -> Input:
    name = described["name"] or f"#{index}"
    if "dtype" not in described:
        return Input(name, literal=described.get("literal", _ANY))
    shape = [dim if isinstance(dim, int) else _size(dim) for dim in described["shape"]]
    return Input(name, to_torch_dtype(dtypes.BY_NAME[described["dtype"]]), tuple(shape), described["channels_last"])


def _fails(slack: Dim, values: Mapping[str, Dim]) -> bool:
    try:
        return sizes.bounds(sizes.substitute(slack, values))[1] < 0
    except ZeroDivisionError:
        return True


def _size(text: str) -> Dim:
    return parse_sizes(Parser(Context(), text))[0]


def _spans(shape: Sequence[Dim]) -> str:
    spans = (str(low) if low == high else f"{low}..{high}" for low, high in map(sizes.bounds, shape))
    return f"[{', '.join(spans)}]"


def _counted(args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    keywords = f" and the keywords {', '.join(kwargs)}" if kwargs else ""
    return f"{len(args)} positional argument{'s' * (len(args) != 1)}{keywords}"


def _kind(given: Any) -> str:
    if isinstance(given, Mapping):
        return f"the keys {list(given)}"
    return f"a {type(given).__name__}" + (f" of {len(given)}" if isinstance(given, list | tuple) else "")


Calls = list[list[Any]]
"""The flat inputs of successive calls to one method."""
