"""All that is known of a model's C library before it has a name."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ...base.errors import CompileError
from ...emitter.segments import ALIGNMENT, aligned
from ...ir import methods
from ...ir.settings import options_of
from ...ir.stages import PARTITIONED
from ..generated.program import Program
from .data import Data, StateBuffer
from .interface import Interface
from .method import Method, printed


@dataclass(frozen=True)
class Library:
    program: Program
    methods: list[Method]
    constants: list[Interface]
    """The methods that only give fixed values, which the header defines as macros."""
    weights: bytes
    state: list[StateBuffer]
    state_bytes: int
    with_origins: bool
    """Whether comments name the model's modules and lines."""

    @staticmethod
    def of(module: ModuleOp) -> "Library":
        """For a final module whose option `emit` is "c"."""
        PARTITIONED.require(module, "writing a C library")
        program, data = Program.of(module), Data()
        functions, constants = [], []
        for function in methods.methods(module):
            if methods.CONSTANT in function.attributes and not (interface := Interface.of(function)).outputs:
                constants.append(interface)
            else:
                functions.append(printed(function, program.entries, data))
        if not functions:
            raise CompileError("the module has no function")
        state, with_origins = list(data.state.values()), options_of(module).debug_info is not False
        return Library(program, functions, constants, data.file(), state, data.state_bytes, with_origins)

    @property
    def workspace_bytes(self) -> int:
        """With room to align it, and without the workers' own."""
        return aligned(max(each.workspace_bytes for each in self.methods)) + ALIGNMENT

    @property
    def worker_bytes(self) -> int:
        kernels = (each for variant in self.program.variants for each in variant.kernels.values())
        return aligned(max((each.scratch_bytes for each in kernels), default=0))
