"""What the methods of one file have in common: constants, and the arena of their state."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from ..base.errors import CompileError
from ..dialects.dtypes import BOOL
from ..dialects.prim.constant import BlobAttr
from .memory import FOREVER, STATE, Buffer
from .segments import SLACK, aligned
from .values import Tensor


@dataclass
class Shared:
    """Indices into the two lists of data start at 1.

    `Module` gives each method arenas of its own unless told otherwise, and each would then work on a copy of the state.
    Shared arenas are as large as any method asks for. So one of the methods that share state asks for a byte more, and
    the others have a tensor in that byte: they load only into an arena that is shared.
    """

    keys_of_several_methods: set[str]
    constants: dict[BlobAttr, int] = field(default_factory=dict)
    initial_state: dict[BlobAttr, int] = field(default_factory=dict)
    state: dict[Hashable, Buffer] = field(default_factory=dict)
    state_size: int = 0
    sharers: dict[str, None] = field(default_factory=dict)
    """The names of the methods that use a key of several methods, in order."""

    def state_buffer(self, key: Hashable, size: int) -> Buffer:
        if key not in self.state:
            self.state[key] = Buffer(size, 0, FOREVER, STATE, self.state_size)
            self.state_size += aligned(size)
        if self.state[key].size != size:
            raise CompileError(f"the methods disagree on the size of the state {key}")
        return self.state[key]

    def arena_sizes(self, method: str) -> list[int]:
        """What a method asks for beside the arena of its activations."""
        return [self.state_size + SLACK + (method in [*self.sharers][:1])] if self.state else []

    def tripwire(self, method: str) -> list[Tensor]:
        """The tensor, if the method needs one, that lies past the end of the arena that it asks for."""
        beyond = Buffer(1, 0, FOREVER, STATE, self.state_size + SLACK)
        return [Tensor((), BOOL, beyond)] if method in [*self.sharers][1:] else []
