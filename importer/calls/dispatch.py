"""One call of a torch op, as IR: directly, through an alias, or expanded into other calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

import torch
from xdsl.ir import Attribute, SSAValue

from ...base.errors import Declined, require
from ...base.torch_internals import (
    FakeTensorMode,
    OpOverload,
    can_decompose,
    enable_python_dispatcher,
    has_kernel_for_dispatch_key,
    schema_of,
    tree_leaves,
    tree_map,
    tree_map_only,
    unset_fake_temporarily,
)
from ...dialects import aten, prim, traits
from ...dialects.dtypes import BOOL, U8
from ...dialects.shapes import axes, broadcast, slice_bounds
from ...dialects.sizes import Sym, bounds, may_be_empty, product
from ...dialects.types import BoolType, Value, dtype, is_tensor, numel, rank, shape
from ...ir.builder import Builder, common_dtype, is_tensor_operand
from ...ir.torch_bridge import from_torch_dtype, op_name, overload_of
from ..aliases import ALIASES, WITHOUT_EFFECT
from ..expansions.table import EXPANSIONS, PRECONDITIONS, expansion_of
from ..functionalize import Variable, View
from ..sizes.scalars import Number
from ..sizes.symbols import Symbols
from .custom_ops import call_kernel, out_variant
from .operands import Operands
from .quantization import QUANTIZATION
from .recorder import Recorder

_SCALAR_FORMS = {f"{name}.Tensor": f"{name}.Scalar" for name in ("add", "sub", "rsub", "mul", "div")}
_SCALAR_FORMS["div.Tensor_mode"] = "div.Scalar_mode"
_IDEMPOTENT = tuple(f"aten.{name}" for name in ("fill", "zero", "masked_fill", "relu", "clamp", "hardtanh", "abs"))
_DROPOUTS = ("aten.dropout", "aten.feature_dropout", "aten.alpha_dropout")
_RETURN_THEIR_INPUT = (*_DROPOUTS, "aten.type_as", "aten._unsafe_view")
"""These can share memory with their input although their schemas do not say so."""

_ASSERT_A_TENSOR = ("aten._assert_async", "aten._assert_async.msg")
_OVER_ALL_AXES = ("aten.max", "aten.min")
_ALONG_AXES = ("amax", "amin", "aminmax", "argmax", "argmin", "max.dim", "min.dim", "median.dim", "nanmedian.dim")
_NEED_AN_ELEMENT = frozenset((*_OVER_ALL_AXES, *(f"aten.{name}" for name in _ALONG_AXES)))

_SELECT_BY_DATA = ("aten.nonzero", "aten.masked_select", "aten.index.Tensor")

_LARGEST_EVALUATED = 16 << 20
"""In bytes. An op without inputs that gives more, such as a large `eye`, is expanded like any other."""

UNKNOWN: Any = object()


class Calls(Operands):
    """Arguments and results are variables, numbers and lists of them."""

    def __init__(self, b: Builder, symbols: Symbols, fake_mode: FakeTensorMode):
        super().__init__(b, symbols, fake_mode)
        self.autocast: torch.dtype | None = None
        self._expanding: list[OpOverload] = []

    @contextmanager
    def autocasting(self, element: torch.dtype | None) -> Iterator[None]:
        outer, self.autocast = self.autocast, element
        try:
            yield
        finally:
            self.autocast = outer

    def call(self, op: OpOverload, args: Any, kwargs: Any, fake: Any = UNKNOWN) -> Any:
        """`fake` is the example result where the graph has one. Raises Declined if the op cannot be expressed."""
        name = op_name(op)
        if name in WITHOUT_EFFECT:
            return None
        if name in _ASSERT_A_TENSOR:
            message = args[1] if args[1:] else kwargs.get("assert_msg", "an assertion of the model is false")
            return self.b.check(self.b.cast(args[0].read(self.b), BOOL), message)
        if all(expansion_of(each) == each.decompose for each in self._expanding):  # eager makes this very call
            self._check_preconditions(name, args, kwargs)
        if name in QUANTIZATION:
            return QUANTIZATION[name](self, dict(zip(_argument_names(op), args), **kwargs), fake)
        if self.autocast and has_kernel_for_dispatch_key(op.name(), "AutocastCPU"):
            cast_and_call = torch.autocast("cpu", self.autocast, cache_enabled=False)(op)
            with self.autocasting(None):
                return self.record(cast_and_call, *args, **kwargs)
        if op.namespace not in ("aten", "prims") and (kernel := out_variant(op)) and not can_decompose(op):
            return self._call_custom(op, kernel, args, kwargs, fake)
        if schema_of(op).is_mutable and name not in EXPANSIONS:
            return self._call_in_place(op, args, kwargs)
        if name in ALIASES or name.removeprefix("aten.") in aten.OPS:
            return self._emit(op, args, kwargs, self.run_on_fakes(op, args, kwargs) if fake is UNKNOWN else fake)
        if _needs_no_input(op, args, kwargs) and _is_small(self.run_on_fakes(op, args, kwargs)):
            with unset_fake_temporarily():
                return tree_map_only(torch.Tensor, self.constant, op(*args, **kwargs))
        return self._expand(op, expansion_of(op), args, kwargs)

    def _check_preconditions(self, name: str, args: Any, kwargs: Any) -> None:
        if name in PRECONDITIONS:
            self.record(PRECONDITIONS[name], *args, **kwargs)
        if name in _NEED_AN_ELEMENT:
            dims = shape(args[0].read(self.b))
            over = None if name in _OVER_ALL_AXES else args[1] if args[1:] else kwargs.get("dim")
            if may_be_empty(count := product(dims[each] for each in axes(over, len(dims)))):
                flag = self.b.create(prim.SCALAR_OPS["gt"], [BoolType()], count, 0).result
                self.b.check(flag, f"{name.split('.')[1]}: there is no element to choose from")

    def _call_custom(self, op: OpOverload, kernel: OpOverload, args: Any, kwargs: Any, fake: Any) -> Any:
        """An expansion of our own comes first, as it runs on XNNPACK and needs nothing linked."""
        if op_name(op) in EXPANSIONS:
            with suppress(Declined):
                return self._expand(op, expansion_of(op), args, kwargs)
        given = dict(zip(_argument_names(op), args), **kwargs)
        return call_kernel(self, op, kernel, given, self.run_on_fakes(op, args, kwargs) if fake is UNKNOWN else fake)

    def record(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Run a function that is written in torch, and import each op that it calls."""
        return Recorder(self, self.call).record(function, *args, **kwargs)

    def run_on_fakes(self, op: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """To work out strides, torch asks about sizes, and may then fix one at the example's for the whole program."""
        args, kwargs = tree_map(_fake_of, (args, kwargs))
        environment: Any = self.fake_mode.shape_env
        unguarded = nullcontext() if self._expanding else environment.suppress_guards()  # `_expand` checks its own
        with self.fake_mode, enable_python_dispatcher(), unguarded:
            return op(*args, **kwargs)

    def _emit(self, op: OpOverload, args: Any, kwargs: Any, fake: Any) -> Any:
        name, given = op_name(op), dict(zip(_argument_names(op), args), **kwargs)
        if name in _SELECT_BY_DATA:
            self._bound_selection(name, tree_leaves(list(given.values())), fake)
        if name in ("aten.reshape", "aten.view"):
            # For a view that regroups varying axes, torch can derive a size that is right only at the example's.
            for size, asked in zip(fake.shape, list(given.values())[1]):
                self.symbols.equate(size, asked)
        type = self.symbols.type_of(fake)
        key, arguments = name.removeprefix("aten."), {k: self.operand(v) for k, v in given.items()}
        if name in ALIASES:
            key, arguments = ALIASES[name](arguments, type)
        if key == "slice.Tensor":
            with suppress(Declined, ZeroDivisionError):
                dim, ends = arguments.get("dim", 0), (arguments.get("start"), arguments.get("end"))
                start, end = slice_bounds(shape(arguments["self"])[dim], *ends)
                self.symbols.note_clipping(-((start - end) // arguments.get("step", 1)), shape(type)[dim])
        if key == "_grouped_mm":
            plain = arguments.get("bias") is None and arguments.get("offs") is not None
            ranks = rank(arguments["self"]), rank(arguments["mat2"])
            require(plain and ranks == (2, 3), "only rows times a stack of matrices are supported, with no bias")
        if key == "as_strided":
            source = given["self"].fake
            require(source.is_contiguous() and source.storage_offset() == 0, "its input must be contiguous")
            last = sum((size - 1) * step for size, step in zip(arguments["size"], arguments["stride"]))
            inside = last + (arguments.get("storage_offset") or 0) < numel(arguments["self"])
            require(inside or numel(type) == 0, "it reads past the end of its input")
        if key in _SCALAR_FORMS and is_tensor_operand(arguments["self"]) and not is_tensor_operand(arguments["other"]):
            key = _SCALAR_FORMS[key]
        result = self.b.aten(key, type, **self._fitted(aten.OPS[key], arguments, type))
        # A .pt2 has a plain integer for a number that the graph's assertions fix.
        if isinstance(fake, torch.SymInt) or (isinstance(fake, int) and not isinstance(fake, bool)):
            return fake
        if not isinstance(fake, torch.Tensor | list | tuple):
            require(isinstance(fake, torch.SymFloat | torch.SymBool), "its result is not a tensor")
            return Number(result, fake)

        def variable(value: Value, example: Any, index: int | None) -> Variable:
            if key == "_to_copy" or not (op.is_view or name in _RETURN_THEIR_INPUT):
                return Variable(value, example)
            base = next(iter(given.values()))
            shares = cache(lambda: _same_storage(tree_leaves(self.run_on_fakes(op, args, kwargs))[0], base.fake))
            return Variable(value, example, View(base, result.owner, index, shares))

        if isinstance(fake, torch.Tensor):
            return variable(result, fake, None)
        return [variable(self.b.item(result, i), each, i) for i, each in enumerate(fake)]

    def _bound_selection(self, name: str, arguments: list[Any], fake: torch.Tensor) -> None:
        """torch often knows no bound for the count of selected elements, but the mask's size is one."""
        tensors = [each.read(self.b) for each in arguments if isinstance(each, Variable)]
        masks = [each for each in tensors[1:] if dtype(each) in (BOOL, U8)]
        most = numel(masks[0]) if name == "aten.index.Tensor" and masks else None
        if name != "aten.index.Tensor":
            most = product(broadcast(*map(shape, tensors)))
        too_low = name == "aten.masked_select" and most != numel(tensors[0])  # torch overlooks a broadcast input
        for size in fake.shape if most is not None else ():
            self.symbols.bound_new(size, bounds(most or 0)[1], replace=too_low)

    def _fitted(self, op: type[aten.AtenOp], arguments: dict[str, Any], type: Attribute) -> dict[str, Any]:
        """The arguments that the dialect keeps, in the kinds that its schema wants."""
        fitted = {}
        for name, parameter in op.parameters.items():
            if name == "dtype" and not op.leading and is_tensor(type):
                fitted[name] = dtype(type)  # the default dtype is a setting of the exporting process
            elif name in arguments:
                value = arguments[name]
                if parameter.is_list and value is not None and not isinstance(value, tuple):
                    value = (value,)
                if parameter.kind == "tensor" and isinstance(value, int | float | Sym | SSAValue):
                    others = [arguments[each] for each in op.leading if each != "condition"]
                    value = value if is_tensor_operand(value) else self.b.tensor(value, common_dtype(*others, value))
                if parameter.kind == "scalar":
                    require(not is_tensor_operand(value), "it takes a complex number")
                if parameter.kind == "bool" and isinstance(value, int):
                    value = bool(value)
                fitted[name] = value
        return fitted

    def _call_in_place(self, op: OpOverload, args: Any, kwargs: Any) -> Any:
        outs = [each.name for each in schema_of(op).arguments if each.is_out]
        if outs:
            inputs = {name: value for name, value in kwargs.items() if name not in outs}
            targets, results = [kwargs[name] for name in outs], self._expand(op, op.overloadpacket, args, inputs)
        else:
            targets, results = args[:1], self._call_functional_form(op, args, kwargs)
            if torch.Tag.inplace_view in op.tags:
                return results
            repeats = torch.Tag.pointwise in op.tags and not op_name(op).startswith(_IDEMPOTENT) and args[0].overlaps
            require(not repeats, "it updates a view that repeats elements, which torch leaves undefined; clone it")
        for target, result in zip(targets, tree_leaves(results)):
            target.write(self.b, self.b.cast(result.read(self.b), from_torch_dtype(target.fake.dtype)))
        return targets[0] if len(targets) == 1 else targets

    def _call_functional_form(self, op: OpOverload, args: Any, kwargs: Any) -> Any:
        functional = _functional_form(op)
        require(functional, "it writes to its arguments")
        assert functional is not None
        # Asking a fake tensor is slow, and an op such as relu_ or add_ on one float type keeps its type.
        tensors = [each.fake for each in (*args, *kwargs.values()) if isinstance(each, Variable)]
        form = aten.OPS.get(op_name(functional).removeprefix("aten."))
        keeps_type = form and form.has_trait(traits.Elementwise) and not form.has_trait(traits.Predicate)
        keeps_type = keeps_type and all(each.dtype is torch.float32 for each in tensors)
        return self.call(functional, args, kwargs, tensors[0] if keeps_type else UNKNOWN)

    def _expand(self, op: OpOverload, expansion: Callable[..., Any] | None, args: Any, kwargs: Any) -> Any:
        if expansion is None or op in self._expanding:
            needed = op_name(op) if self._expanding and op is not self._expanding[0] else "it"
            raise Declined(f"the runtime has no kernel for {needed}, and it has no decomposition; {_advice(op)}")
        guards = getattr(self.fake_mode.shape_env, "guards", [])
        known = len(guards)
        self._expanding.append(op)
        try:
            # Autocast sees the ops that a composite op calls, and not those that stand for a kernel.
            with self.autocasting(self.autocast if expansion == op.decompose else None):
                result = self.record(expansion, *args, **kwargs)
        finally:
            self._expanding.pop()
        for guard in guards[known:]:  # torch answers a question about a size from the example, and notes it here
            require(self.symbols.holds(guard.expr), f"its decomposition works only if {guard.expr}")
        return result


def _advice(op: OpOverload) -> str:
    if op.namespace == "aten":
        return "write it in other ops, or compute it outside the model"
    return "write it in other ops, or give it an `out` overload and link a kernel for that into the app"


def _fake_of(item: Any) -> Any:
    return item.fake if isinstance(item, Variable | Number) else item


def _same_storage(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.untyped_storage() is b.untyped_storage()


@cache
def _argument_names(op: OpOverload) -> list[str]:
    return [each.name for each in schema_of(op).arguments]


@cache
def _functional_form(op: OpOverload) -> OpOverload | None:
    """relu for relu_, and __and__ for __iand__."""
    name = op.overloadpacket.__name__
    written = [each.name for each in schema_of(op).arguments if each.alias_info and each.alias_info.is_write]
    if op.namespace != "aten" or not name.endswith("_") or written != _argument_names(op)[:1]:
        return None
    name = name.replace("__i", "__") if name.startswith("__i") else name[:-1]
    kinds = [str(each.real_type) for each in schema_of(op).arguments]  # pyright: ignore[reportAttributeAccessIssue]
    for overload in getattr(torch.ops.aten, name).overloads() if hasattr(torch.ops.aten, name) else ():
        candidate = overload_of(f"aten.{name}.{overload}")
        if [str(each.real_type) for each in schema_of(candidate).arguments] == kinds:  # pyright: ignore[reportAttributeAccessIssue]
            return candidate
    return None


def _needs_no_input(op: OpOverload, args: Any, kwargs: Any) -> bool:
    """Whether the op, such as linspace or hann_window, can simply be run now."""
    varying = (Variable, Number, torch.SymInt, torch.SymFloat)
    seeded = torch.Tag.nondeterministic_seeded in op.tags
    varies = any(isinstance(each, varying) for each in tree_leaves((args, kwargs)))
    return op.namespace == "aten" and not seeded and not varies


def _is_small(fakes: Any) -> bool:
    return sum(each.nbytes for each in tree_leaves(fakes) if isinstance(each, torch.Tensor)) <= _LARGEST_EVALUATED
