"""From torch's arguments to the builder's."""

from typing import Any

import numpy as np
import torch

from ...base.errors import Declined
from ...base.torch_internals import FakeTensorMode, unset_fake_temporarily
from ...dialects.dtypes import C64, C128
from ...ir.builder import Builder
from ...ir.torch_bridge import from_torch_dtype, to_blob
from ..functionalize import Variable
from ..sizes.scalars import Number, evaluated
from ..sizes.symbols import Symbols


class Operands:
    """What it takes to build one op of a method: its builder, its sizes and the mode of its example tensors."""

    def __init__(self, b: Builder, symbols: Symbols, fake_mode: FakeTensorMode):
        self.b, self.symbols, self.fake_mode = b, symbols, fake_mode

    def constant(self, tensor: torch.Tensor) -> Variable:
        with unset_fake_temporarily():
            return Variable(self.b.constant(to_blob(tensor)), self.fake_mode.from_tensor(tensor, static_shapes=True))

    def operand(self, argument: Any) -> Any:
        """An argument as the builder takes it."""
        match argument:
            case Variable():
                return argument.read(self.b)
            case Number():
                return argument.value
            case list() | tuple():
                return tuple(map(self.operand, argument))
            case torch.SymInt():
                return self.symbols.dim(argument)
            case torch.dtype():
                return from_torch_dtype(argument)
            case torch.SymFloat():
                return evaluated(self.b, self.symbols, argument)
            case complex():
                return self.b.array(argument, C64 if complex(np.complex64(argument)) == argument else C128)
            case torch.SymBool():
                raise Declined("it takes a bool that depends on sizes")
        return argument
