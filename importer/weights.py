"""Parameters, buffers and lifted constants: constants, unless some method writes to them."""

from dataclasses import dataclass, field
from typing import Any

import torch

from ..base.errors import CompileError, Declined
from ..base.torch_internals import is_traceable_wrapper_subclass
from ..dialects.constants.blob import Blob
from ..dialects.types import Value
from ..ir.builder import Builder
from ..ir.torch_bridge import to_blob
from .functionalize import Variable


@dataclass(eq=False)
class Stored:
    """One tensor, whatever names the programs know it by."""

    name: str
    tensor: torch.Tensor
    blob: Blob
    uses: dict[Builder, tuple[Variable, Value]] = field(default_factory=dict)
    """For each method that uses it, its variable and the constant that the variable began with."""

    def is_written(self) -> bool:
        return any(variable.read(b) is not initial for b, (variable, initial) in self.uses.items())


class Weights:
    """Shared by the methods of a file, so that they share constants and state."""

    def __init__(self) -> None:
        self._by_memory: dict[object, Stored] = {}

    def variable(self, b: Builder, name: str, tensor: Any, fake: Any) -> Any:
        if not isinstance(tensor, torch.Tensor):
            raise CompileError(f"{name} is a {type(tensor).__name__}, not a tensor")
        if is_traceable_wrapper_subclass(tensor):
            return Subclass(self, b, name, tensor, fake)
        if tensor.is_meta or type(tensor).__name__ == "FakeTensor":
            raise CompileError(f"{name} is a meta tensor, with no data; load the weights before exporting")
        try:
            stored = Stored(name, tensor, to_blob(tensor))
        except (Declined, TypeError) as error:
            raise CompileError(f"{name} cannot be stored: {error}") from error
        memory = (tensor.data_ptr() or id(tensor), tensor.shape, tensor.stride(), tensor.dtype)
        stored = self._by_memory.setdefault(memory, stored)
        if b not in stored.uses:
            value = b.constant(stored.blob)
            value.name_hint = identifier(name)
            stored.uses[b] = Variable(value, fake), value
        return stored.uses[b][0]

    @property
    def stored(self) -> list[Stored]:
        return list(self._by_memory.values())


@dataclass
class Subclass:
    """A weight that wraps plain tensors, as torchao's do. The graph takes it apart."""

    weights: Weights
    b: Builder
    name: str
    tensor: Any
    fake: Any

    def inner(self, attribute: str) -> Any:
        tensor = getattr(self.tensor, attribute)
        fake = getattr(self.fake, attribute, None)
        if fake is None:  # a .pt2 keeps only a plain example of the wrapper
            fake = self.fake.fake_mode.from_tensor(tensor, static_shapes=True)
        return self.weights.variable(self.b, f"{self.name}.{attribute}", tensor, fake)


def identifier(name: str) -> str:
    """A user's name as a name for a value."""
    plain = "".join(c if c.isascii() and (c.isalnum() or c in "._") else "_" for c in name)
    return plain if plain[:1].isalpha() else f"v{plain}"
