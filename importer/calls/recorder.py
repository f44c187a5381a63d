"""Running an expansion on fake tensors, and turning each op that it calls into a call of the importer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from ...base.errors import Declined, require
from ...base.torch_internals import (
    DispatchKey,
    DispatchKeySet,
    ExcludeDispatchKeyGuard,
    FakeTensor,
    HigherOrderOperator,
    OpOverload,
    TorchDispatchMode,
    enable_python_dispatcher,
    schema_of,
    tree_map,
)
from .. import control_flow
from ..functionalize import Variable
from ..sizes.scalars import Number
from .operands import Operands

_AUTOGRAD = DispatchKeySet(DispatchKey.AutogradFunctionality) | DispatchKeySet(DispatchKey.AutogradOther)


class Recorder(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, operands: Operands, call: Callable[..., Any]):
        """`call` imports one call of an op."""
        super().__init__()
        self.operands, self.call = operands, call
        self.known: dict[int, tuple[Any, Any]] = {}

    def record(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call a function that is written in torch, with variables for its arguments and results."""
        fakes, keywords = tree_map(self._fake_of, (args, kwargs))
        fakes = [list(each) if isinstance(each, list) else each for each in fakes]  # fx's own lists are immutable
        with self._recording():
            result = function(*fakes, **keywords)
        return tree_map(self._variable_of, result)

    @contextmanager
    def _recording(self) -> Iterator[None]:
        # Without autograd, composite ops arrive whole.
        no_autograd = ExcludeDispatchKeyGuard(_AUTOGRAD | DispatchKeySet(DispatchKey.ADInplaceOrView))
        try:
            with self.operands.fake_mode, enable_python_dispatcher(), no_autograd, self:
                yield
        except (RuntimeError, AssertionError, TypeError, ValueError, IndexError) as error:
            raise Declined(f"its decomposition failed: {str(error).strip().partition(chr(10))[0]}") from error

    def _fake_of(self, item: Any) -> Any:
        if not isinstance(item, Variable | Number):
            return item
        fake = item.fake
        if isinstance(item, Variable) and self.known.get(id(fake), (item,))[0] is not item:
            fake = torch.ops.aten.alias(fake)  # two variables can share an example, but not an identity
        self.known[id(fake)] = item, fake
        return fake

    def _variable_of(self, item: Any) -> Any:
        if id(item) in self.known:
            return self.known[id(item)][0]
        if isinstance(item, torch.Tensor):
            require(not isinstance(item, FakeTensor), "its decomposition makes a tensor that cannot be traced")
            return self.operands.constant(item)
        return item

    def __torch_dispatch__(self, func: OpOverload, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if isinstance(func, HigherOrderOperator):
            return tree_map(self._fake_of, self._control_flow(func.name(), *tree_map(self._variable_of, args)))
        if schema_of(func).returns and not any("Tensor" in str(each.type) for each in schema_of(func).returns):
            answer = func(*args, **kwargs)
            if torch.Tag.data_dependent_output not in func.tags or isinstance(answer, int | float):
                return answer
            require(isinstance(answer, torch.SymInt), "its decomposition depends on the data")
            return self.call(func, list(map(self._variable_of, args)), {}, answer)
        result = self.call(func, *tree_map(self._variable_of, (args, kwargs)))
        if torch.Tag.inplace_view in func.tags:
            # The expansion goes on using the same tensor, whose shape has changed. The old variable keeps the old one.
            self._variable_of(args[0]).fake = torch.ops.aten.alias(args[0])
            self.known[id(args[0])] = result, func(*args, **kwargs)
            return args[0]
        return tree_map(self._fake_of, result)

    def _control_flow(self, name: str, *args: Any) -> list[Variable]:
        require(name in ("cond", "while_loop", "scan"), f"its decomposition needs {name}")
        bodies = [partial(self.record, each) if callable(each) else each for each in args]
        if name == "cond":
            return control_flow.cond(self.operands.b, args[0], bodies[1:3], args[3], self.operands.symbols.new_count)
        return getattr(control_flow, name)(self.operands.b, *bodies)
