"""Between the IR and torch: dtypes, data, schemas and calls. Importing this module imports torch."""

import os
import warnings
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from ..base.errors import CompileError, Declined
from ..base.torch_internals import OpOverload, schema_of
from ..dialects import dtypes
from ..dialects.constants import mapped
from ..dialects.constants.blob import Array, Blob
from ..dialects.dtypes import DType
from ..dialects.schema import REQUIRED, Parameter
from .harmless_ops import require_harmless

_PLACEMENT = ("layout", "device", "pin_memory", "memory_format", "non_blocking", "copy", "implicit", "generator")
_TRAINING = ("cudnn_enable", "cudnn_enabled", "scale_grad_by_freq", "sparse", "sparse_grad", "padding_idx")
IGNORED_ARGUMENTS = frozenset((*_PLACEMENT, *_TRAINING))
"""Arguments that cannot change an inference result on a CPU. The dialect leaves them out."""

_KINDS = {
    torch.TensorType: "tensor",
    torch.IntType: "int",
    torch.SymIntType: "int",
    torch.FloatType: "float",
    torch.BoolType: "bool",
    torch.NumberType: "scalar",
    torch.StringType: "str",
}
_LARGE_BYTES = 4 << 20
_SAME_WIDTH = {1: torch.uint8, 2: torch.int16}


def to_torch_dtype(dtype: DType) -> torch.dtype:
    return getattr(torch, dtype.name)


def from_torch_dtype(dtype: torch.dtype) -> DType:
    name = str(dtype).removeprefix("torch.")
    if name not in dtypes.BY_NAME:
        raise Declined(f"the dtype {dtype} is not supported")
    return dtypes.BY_NAME[name]


def to_array(tensor: torch.Tensor) -> Array:
    """A tensor's data, not copied if it is on the CPU."""
    dtype = from_torch_dtype(tensor.dtype)
    if dtype.is_extension:
        return tensor.detach().view(_SAME_WIDTH[dtype.itemsize]).numpy(force=True).view(dtype.numpy)
    return tensor.numpy(force=True)


def to_blob(tensor: torch.Tensor) -> Blob:
    array = to_array(tensor)

    def read() -> Array:
        if array.nbytes > _LARGE_BYTES:
            mapped.release_pages()
        return array

    return Blob(array.shape, dtypes.of_array(array), read)


def to_tensor(array: Array) -> torch.Tensor:
    """An array as a tensor that shares its memory where it can. Do not write to it."""
    dtype = dtypes.of_array(array)
    if dtype.is_extension:
        return to_tensor(array.view(f"i{dtype.itemsize}")).view(to_torch_dtype(dtype))
    with warnings.catch_warnings(action="ignore"):  # about arrays that are read-only
        return torch.from_numpy(np.asarray(array, order="C") if min(array.strides, default=0) < 0 else array)


def op_name(overload: OpOverload) -> str:
    """`aten.var.correction`; the default overload has no suffix."""
    return str(overload).removesuffix(".default")


def overload_of(name: str) -> OpOverload:
    namespace, packet, overload, *_ = (*name.split("."), "default")
    return getattr(getattr(getattr(torch.ops, namespace), packet), overload)


def call(name: str, arguments: Mapping[str, Any]) -> Any:
    """Run an aten op on arguments whose operands are tensors and numbers, with value semantics."""
    arguments = {key: _in_torch(value) for key, value in arguments.items()}
    if name.startswith(("aten.view", "aten.as_strided")):
        arguments["self"] = arguments["self"].clone(memory_format=torch.contiguous_format)
    if name in ("aten.batch_norm", "aten.instance_norm"):
        arguments["cudnn_enabled"] = False
    return _grouped_mm(*list(arguments.values())[:3]) if name == "aten._grouped_mm" else overload_of(name)(**arguments)


def call_custom(name: str, arguments: Sequence[Any], writes: Sequence[int]) -> list[torch.Tensor]:
    """What a custom op returns, and then what it leaves in copies of the arguments that it writes to."""
    try:
        overload = overload_of(name)
    except AttributeError:
        raise CompileError(f"{name} cannot be interpreted; import the module that registers it with torch") from None
    require_harmless(overload)
    given = [each.clone() if position in writes else _in_torch(each) for position, each in enumerate(arguments)]
    returned = overload(**{parameter.name: each for parameter, each in zip(schema_of(overload).arguments, given)})
    return [*(returned if isinstance(returned, tuple) else [returned]), *(given[position] for position in writes)]


def _in_torch(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return list(map(_in_torch, argument))
    return to_torch_dtype(argument) if isinstance(argument, DType) else argument


def _grouped_mm(rows: torch.Tensor, weights: torch.Tensor, ends: torch.Tensor) -> torch.Tensor:
    """torch's own takes only aligned rows, and leaves those past the last group uninitialized."""
    result = rows.new_zeros(len(rows), weights.shape[-1])
    for weight, (start, end) in zip(weights, pairwise([0, *ends.tolist()])):
        result[start:end] = rows[start:end] @ weight
    return result


def parameter_of(argument: torch.Argument) -> Parameter:
    """An argument of torch's schema in the dialect's terms."""
    type: Any = argument.real_type  # pyright: ignore[reportAttributeAccessIssue]  (`type` would hide ScalarType)
    wrappers = []
    for wrapper in (torch.OptionalType, torch.ListType, torch.OptionalType):
        wrappers.append(isinstance(type, wrapper))
        type = type.getElementType() if wrappers[-1] else type
    kind = "dtype" if str(type) == "ScalarType" else _KINDS.get(type.__class__)
    if kind is None:
        raise Declined(f"its argument {argument.name} is a {type}, which the runtime cannot pass")
    default: Any = argument.default_value if argument.has_default_value() else REQUIRED
    if kind == "dtype" and isinstance(default, int):
        default = next(each for each in dtypes.ALL if each.scalar_type == default)
    default = tuple(default) if isinstance(default, list) else default
    return Parameter(argument.name, kind, wrappers[1], wrappers[0], wrappers[2], default)


def parameters_of(overload: OpOverload) -> list[Parameter]:
    kept = (each for each in schema_of(overload).arguments if each.name not in IGNORED_ARGUMENTS and not each.is_out)
    return list(map(parameter_of, kept))


def schema_line(name: str) -> str:
    """The line of `dialects/aten/ops.txt` for an op, without its tags."""
    overload = overload_of(name)
    returns = [each.real_type for each in schema_of(overload).returns]
    kinds = ["tensor[]" if isinstance(each, torch.ListType) else _KINDS[each.__class__] for each in returns]  # pyright: ignore[reportArgumentType]
    return f"{name.removeprefix('aten.')}({', '.join(map(str, parameters_of(overload)))}) -> {', '.join(kinds)}"


def load_inputs(path: os.PathLike[str]) -> Any:
    """Tensors and plain containers only, so that the file cannot run code."""
    with open(path, "rb") as stream:
        try:
            return torch.load(stream, map_location="cpu", weights_only=True)
        except Exception as error:  # torch's reader has no error type of its own
            advice = "write it with torch.save((x, y), path)"
            raise CompileError(f"{path}: cannot read tensors from this file; {advice}") from error
