# scripts/generate-stubs writes this file from ops.txt.
# ruff: noqa: E501, RUF022
# fmt: off

from ..dtypes import DType
from ..sizes import Dim, Sym
from ..types import Value
from .op import AtenOp

class _Typed(AtenOp):
    """Any name may be an argument of some AtenOp, but these classes have only the ones that they list."""
    __getattr__: None  # pyright: ignore[reportIncompatibleMethodOverride]

class AddTensor(_Typed):
    """`aten.add.Tensor(self: tensor, other: tensor, alpha: scalar = 1) -> tensor`"""
    self: Value
    other: Value
    alpha: float | Sym

class AddScalar(_Typed):
    """`aten.add.Scalar(self: tensor, other: scalar, alpha: scalar = 1) -> tensor`"""
    self: Value
    other: float | Sym
    alpha: float | Sym

class SubTensor(_Typed):
    """`aten.sub.Tensor(self: tensor, other: tensor, alpha: scalar = 1) -> tensor`"""
    self: Value
    other: Value
    alpha: float | Sym

class SubScalar(_Typed):
    """`aten.sub.Scalar(self: tensor, other: scalar, alpha: scalar = 1) -> tensor`"""
    self: Value
    other: float | Sym
    alpha: float | Sym

class RsubTensor(_Typed):
    """`aten.rsub.Tensor(self: tensor, other: tensor, alpha: scalar = 1) -> tensor`"""
    self: Value
    other: Value
    alpha: float | Sym

class RsubScalar(_Typed):
    """`aten.rsub.Scalar(self: tensor, other: scalar, alpha: scalar = 1) -> tensor`"""
    self: Value
    other: float | Sym
    alpha: float | Sym

class MulTensor(_Typed):
    """`aten.mul.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class MulScalar(_Typed):
    """`aten.mul.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class DivTensor(_Typed):
    """`aten.div.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class DivScalar(_Typed):
    """`aten.div.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class DivTensorMode(_Typed):
    """`aten.div.Tensor_mode(self: tensor, other: tensor, rounding_mode: str?) -> tensor`"""
    self: Value
    other: Value
    rounding_mode: str | None

class DivScalarMode(_Typed):
    """`aten.div.Scalar_mode(self: tensor, other: scalar, rounding_mode: str?) -> tensor`"""
    self: Value
    other: float | Sym
    rounding_mode: str | None

class FloorDivide(_Typed):
    """`aten.floor_divide(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class FmodTensor(_Typed):
    """`aten.fmod.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class FmodScalar(_Typed):
    """`aten.fmod.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class RemainderTensor(_Typed):
    """`aten.remainder.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class RemainderScalar(_Typed):
    """`aten.remainder.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class PowTensorTensor(_Typed):
    """`aten.pow.Tensor_Tensor(self: tensor, exponent: tensor) -> tensor`"""
    self: Value
    exponent: Value

class PowTensorScalar(_Typed):
    """`aten.pow.Tensor_Scalar(self: tensor, exponent: scalar) -> tensor`"""
    self: Value
    exponent: float | Sym

class PowScalar(_Typed):
    """`aten.pow.Scalar(self: scalar, exponent: tensor) -> tensor`"""
    self: float | Sym
    exponent: Value

class Maximum(_Typed):
    """`aten.maximum(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class Minimum(_Typed):
    """`aten.minimum(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class Atan2(_Typed):
    """`aten.atan2(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class Clamp(_Typed):
    """`aten.clamp(self: tensor, min: scalar? = None, max: scalar? = None) -> tensor`"""
    self: Value
    min: float | Sym | None
    max: float | Sym | None

class ClampTensor(_Typed):
    """`aten.clamp.Tensor(self: tensor, min: tensor? = None, max: tensor? = None) -> tensor`"""
    self: Value
    min: Value | None
    max: Value | None

class ClampMin(_Typed):
    """`aten.clamp_min(self: tensor, min: scalar) -> tensor`"""
    self: Value
    min: float | Sym

class ClampMax(_Typed):
    """`aten.clamp_max(self: tensor, max: scalar) -> tensor`"""
    self: Value
    max: float | Sym

class Abs(_Typed):
    """`aten.abs(self: tensor) -> tensor`"""
    self: Value

class Neg(_Typed):
    """`aten.neg(self: tensor) -> tensor`"""
    self: Value

class Sign(_Typed):
    """`aten.sign(self: tensor) -> tensor`"""
    self: Value

class Reciprocal(_Typed):
    """`aten.reciprocal(self: tensor) -> tensor`"""
    self: Value

class Square(_Typed):
    """`aten.square(self: tensor) -> tensor`"""
    self: Value

class Sqrt(_Typed):
    """`aten.sqrt(self: tensor) -> tensor`"""
    self: Value

class Rsqrt(_Typed):
    """`aten.rsqrt(self: tensor) -> tensor`"""
    self: Value

class Exp(_Typed):
    """`aten.exp(self: tensor) -> tensor`"""
    self: Value

class Expm1(_Typed):
    """`aten.expm1(self: tensor) -> tensor`"""
    self: Value

class Log(_Typed):
    """`aten.log(self: tensor) -> tensor`"""
    self: Value

class Log2(_Typed):
    """`aten.log2(self: tensor) -> tensor`"""
    self: Value

class Log10(_Typed):
    """`aten.log10(self: tensor) -> tensor`"""
    self: Value

class Log1p(_Typed):
    """`aten.log1p(self: tensor) -> tensor`"""
    self: Value

class Logit(_Typed):
    """`aten.logit(self: tensor, eps: float? = None) -> tensor`"""
    self: Value
    eps: float | None

class Erf(_Typed):
    """`aten.erf(self: tensor) -> tensor`"""
    self: Value

class Sin(_Typed):
    """`aten.sin(self: tensor) -> tensor`"""
    self: Value

class Cos(_Typed):
    """`aten.cos(self: tensor) -> tensor`"""
    self: Value

class Tan(_Typed):
    """`aten.tan(self: tensor) -> tensor`"""
    self: Value

class Asin(_Typed):
    """`aten.asin(self: tensor) -> tensor`"""
    self: Value

class Acos(_Typed):
    """`aten.acos(self: tensor) -> tensor`"""
    self: Value

class Atan(_Typed):
    """`aten.atan(self: tensor) -> tensor`"""
    self: Value

class Sinh(_Typed):
    """`aten.sinh(self: tensor) -> tensor`"""
    self: Value

class Cosh(_Typed):
    """`aten.cosh(self: tensor) -> tensor`"""
    self: Value

class Tanh(_Typed):
    """`aten.tanh(self: tensor) -> tensor`"""
    self: Value

class Asinh(_Typed):
    """`aten.asinh(self: tensor) -> tensor`"""
    self: Value

class Acosh(_Typed):
    """`aten.acosh(self: tensor) -> tensor`"""
    self: Value

class Atanh(_Typed):
    """`aten.atanh(self: tensor) -> tensor`"""
    self: Value

class Floor(_Typed):
    """`aten.floor(self: tensor) -> tensor`"""
    self: Value

class Ceil(_Typed):
    """`aten.ceil(self: tensor) -> tensor`"""
    self: Value

class Round(_Typed):
    """`aten.round(self: tensor) -> tensor`"""
    self: Value

class Trunc(_Typed):
    """`aten.trunc(self: tensor) -> tensor`"""
    self: Value

class Relu(_Typed):
    """`aten.relu(self: tensor) -> tensor`"""
    self: Value

class Relu6(_Typed):
    """`aten.relu6(self: tensor) -> tensor`"""
    self: Value

class Hardtanh(_Typed):
    """`aten.hardtanh(self: tensor, min_val: scalar = -1, max_val: scalar = 1) -> tensor`"""
    self: Value
    min_val: float | Sym
    max_val: float | Sym

class Sigmoid(_Typed):
    """`aten.sigmoid(self: tensor) -> tensor`"""
    self: Value

class Hardsigmoid(_Typed):
    """`aten.hardsigmoid(self: tensor) -> tensor`"""
    self: Value

class Hardswish(_Typed):
    """`aten.hardswish(self: tensor) -> tensor`"""
    self: Value

class Silu(_Typed):
    """`aten.silu(self: tensor) -> tensor`"""
    self: Value

class Mish(_Typed):
    """`aten.mish(self: tensor) -> tensor`"""
    self: Value

class Gelu(_Typed):
    """`aten.gelu(self: tensor, approximate: str = 'none') -> tensor`"""
    self: Value
    approximate: str

class Elu(_Typed):
    """`aten.elu(self: tensor, alpha: scalar = 1, scale: scalar = 1, input_scale: scalar = 1) -> tensor`"""
    self: Value
    alpha: float | Sym
    scale: float | Sym
    input_scale: float | Sym

class LeakyRelu(_Typed):
    """`aten.leaky_relu(self: tensor, negative_slope: scalar = 0.01) -> tensor`"""
    self: Value
    negative_slope: float | Sym

class Softshrink(_Typed):
    """`aten.softshrink(self: tensor, lambd: scalar = 0.5) -> tensor`"""
    self: Value
    lambd: float | Sym

class Softplus(_Typed):
    """`aten.softplus(self: tensor, beta: scalar = 1, threshold: scalar = 20) -> tensor`"""
    self: Value
    beta: float | Sym
    threshold: float | Sym

class LogSigmoid(_Typed):
    """`aten.log_sigmoid(self: tensor) -> tensor`"""
    self: Value

class Threshold(_Typed):
    """`aten.threshold(self: tensor, threshold: scalar, value: scalar) -> tensor`"""
    self: Value
    threshold: float | Sym
    value: float | Sym

class Prelu(_Typed):
    """`aten.prelu(self: tensor, weight: tensor) -> tensor`"""
    self: Value
    weight: Value

class Glu(_Typed):
    """`aten.glu(self: tensor, dim: int = -1) -> tensor`"""
    self: Value
    dim: int

class SoftmaxInt(_Typed):
    """`aten.softmax.int(self: tensor, dim: int, dtype: dtype? = None) -> tensor`"""
    self: Value
    dim: int
    dtype: DType | None

class LogSoftmaxInt(_Typed):
    """`aten.log_softmax.int(self: tensor, dim: int, dtype: dtype? = None) -> tensor`"""
    self: Value
    dim: int
    dtype: DType | None

class _Softmax(_Typed):
    """`aten._softmax(self: tensor, dim: int, half_to_float: bool) -> tensor`"""
    self: Value
    dim: int
    half_to_float: bool

class _LogSoftmax(_Typed):
    """`aten._log_softmax(self: tensor, dim: int, half_to_float: bool) -> tensor`"""
    self: Value
    dim: int
    half_to_float: bool

class _SafeSoftmax(_Typed):
    """`aten._safe_softmax(self: tensor, dim: int, dtype: dtype? = None) -> tensor`"""
    self: Value
    dim: int
    dtype: DType | None

class EqTensor(_Typed):
    """`aten.eq.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class EqScalar(_Typed):
    """`aten.eq.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class NeTensor(_Typed):
    """`aten.ne.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class NeScalar(_Typed):
    """`aten.ne.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class LtTensor(_Typed):
    """`aten.lt.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class LtScalar(_Typed):
    """`aten.lt.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class LeTensor(_Typed):
    """`aten.le.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class LeScalar(_Typed):
    """`aten.le.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class GtTensor(_Typed):
    """`aten.gt.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class GtScalar(_Typed):
    """`aten.gt.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class GeTensor(_Typed):
    """`aten.ge.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class GeScalar(_Typed):
    """`aten.ge.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class BitwiseAndTensor(_Typed):
    """`aten.bitwise_and.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class BitwiseAndScalar(_Typed):
    """`aten.bitwise_and.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class BitwiseOrTensor(_Typed):
    """`aten.bitwise_or.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class BitwiseOrScalar(_Typed):
    """`aten.bitwise_or.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class BitwiseXorTensor(_Typed):
    """`aten.bitwise_xor.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class BitwiseXorScalar(_Typed):
    """`aten.bitwise_xor.Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class BitwiseNot(_Typed):
    """`aten.bitwise_not(self: tensor) -> tensor`"""
    self: Value

class BitwiseLeftShiftTensor(_Typed):
    """`aten.bitwise_left_shift.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class BitwiseLeftShiftTensorScalar(_Typed):
    """`aten.bitwise_left_shift.Tensor_Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class BitwiseRightShiftTensor(_Typed):
    """`aten.bitwise_right_shift.Tensor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class BitwiseRightShiftTensorScalar(_Typed):
    """`aten.bitwise_right_shift.Tensor_Scalar(self: tensor, other: scalar) -> tensor`"""
    self: Value
    other: float | Sym

class LogicalAnd(_Typed):
    """`aten.logical_and(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class LogicalOr(_Typed):
    """`aten.logical_or(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class LogicalXor(_Typed):
    """`aten.logical_xor(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class LogicalNot(_Typed):
    """`aten.logical_not(self: tensor) -> tensor`"""
    self: Value

class Isnan(_Typed):
    """`aten.isnan(self: tensor) -> tensor`"""
    self: Value

class Isinf(_Typed):
    """`aten.isinf(self: tensor) -> tensor`"""
    self: Value

class WhereSelf(_Typed):
    """`aten.where.self(condition: tensor, self: tensor, other: tensor) -> tensor`"""
    condition: Value
    self: Value
    other: Value

class MaskedFillScalar(_Typed):
    """`aten.masked_fill.Scalar(self: tensor, mask: tensor, value: scalar) -> tensor`"""
    self: Value
    mask: Value
    value: float | Sym

class MaskedFillTensor(_Typed):
    """`aten.masked_fill.Tensor(self: tensor, mask: tensor, value: tensor) -> tensor`"""
    self: Value
    mask: Value
    value: Value

class Alias(_Typed):
    """`aten.alias(self: tensor) -> tensor`"""
    self: Value

class Clone(_Typed):
    """`aten.clone(self: tensor) -> tensor`"""
    self: Value

class _ToCopy(_Typed):
    """`aten._to_copy(self: tensor, dtype: dtype? = None) -> tensor`"""
    self: Value
    dtype: DType | None

class Dropout(_Typed):
    """`aten.dropout(input: tensor, p: float, train: bool) -> tensor`"""
    p: float
    train: bool

class Copy(_Typed):
    """`aten.copy(self: tensor, src: tensor) -> tensor`"""
    self: Value
    src: Value

class Sum(_Typed):
    """`aten.sum(self: tensor, dtype: dtype? = None) -> tensor`"""
    self: Value
    dtype: DType | None

class SumDimIntList(_Typed):
    """`aten.sum.dim_IntList(self: tensor, dim: int[]?, keepdim: bool = False, dtype: dtype? = None) -> tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    keepdim: bool
    dtype: DType | None

class Mean(_Typed):
    """`aten.mean(self: tensor, dtype: dtype? = None) -> tensor`"""
    self: Value
    dtype: DType | None

class MeanDim(_Typed):
    """`aten.mean.dim(self: tensor, dim: int[]?, keepdim: bool = False, dtype: dtype? = None) -> tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    keepdim: bool
    dtype: DType | None

class Amax(_Typed):
    """`aten.amax(self: tensor, dim: int[] = [], keepdim: bool = False) -> tensor`"""
    self: Value
    dim: tuple[int, ...]
    keepdim: bool

class Amin(_Typed):
    """`aten.amin(self: tensor, dim: int[] = [], keepdim: bool = False) -> tensor`"""
    self: Value
    dim: tuple[int, ...]
    keepdim: bool

class Max(_Typed):
    """`aten.max(self: tensor) -> tensor`"""
    self: Value

class Min(_Typed):
    """`aten.min(self: tensor) -> tensor`"""
    self: Value

class MaxDim(_Typed):
    """`aten.max.dim(self: tensor, dim: int, keepdim: bool = False) -> tensor, tensor`"""
    self: Value
    dim: int
    keepdim: bool

class MinDim(_Typed):
    """`aten.min.dim(self: tensor, dim: int, keepdim: bool = False) -> tensor, tensor`"""
    self: Value
    dim: int
    keepdim: bool

class Argmax(_Typed):
    """`aten.argmax(self: tensor, dim: int? = None, keepdim: bool = False) -> tensor`"""
    self: Value
    dim: int | None
    keepdim: bool

class Argmin(_Typed):
    """`aten.argmin(self: tensor, dim: int? = None, keepdim: bool = False) -> tensor`"""
    self: Value
    dim: int | None
    keepdim: bool

class Prod(_Typed):
    """`aten.prod(self: tensor, dtype: dtype? = None) -> tensor`"""
    self: Value
    dtype: DType | None

class ProdDimInt(_Typed):
    """`aten.prod.dim_int(self: tensor, dim: int, keepdim: bool = False, dtype: dtype? = None) -> tensor`"""
    self: Value
    dim: int
    keepdim: bool
    dtype: DType | None

class Any(_Typed):
    """`aten.any(self: tensor) -> tensor`"""
    self: Value

class AnyDim(_Typed):
    """`aten.any.dim(self: tensor, dim: int, keepdim: bool = False) -> tensor`"""
    self: Value
    dim: int
    keepdim: bool

class AnyDims(_Typed):
    """`aten.any.dims(self: tensor, dim: int[]? = None, keepdim: bool = False) -> tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    keepdim: bool

class Var(_Typed):
    """`aten.var(self: tensor, unbiased: bool = True) -> tensor`"""
    self: Value
    unbiased: bool

class VarDim(_Typed):
    """`aten.var.dim(self: tensor, dim: int[]?, unbiased: bool = True, keepdim: bool = False) -> tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    unbiased: bool
    keepdim: bool

class VarCorrection(_Typed):
    """`aten.var.correction(self: tensor, dim: int[]? = None, correction: scalar? = None, keepdim: bool = False) -> tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    correction: float | Sym | None
    keepdim: bool

class Std(_Typed):
    """`aten.std(self: tensor, unbiased: bool = True) -> tensor`"""
    self: Value
    unbiased: bool

class StdDim(_Typed):
    """`aten.std.dim(self: tensor, dim: int[]?, unbiased: bool = True, keepdim: bool = False) -> tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    unbiased: bool
    keepdim: bool

class StdCorrection(_Typed):
    """`aten.std.correction(self: tensor, dim: int[]? = None, correction: scalar? = None, keepdim: bool = False) -> tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    correction: float | Sym | None
    keepdim: bool

class VarMean(_Typed):
    """`aten.var_mean(self: tensor, unbiased: bool = True) -> tensor, tensor`"""
    self: Value
    unbiased: bool

class VarMeanDim(_Typed):
    """`aten.var_mean.dim(self: tensor, dim: int[]?, unbiased: bool = True, keepdim: bool = False) -> tensor, tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    unbiased: bool
    keepdim: bool

class VarMeanCorrection(_Typed):
    """`aten.var_mean.correction(self: tensor, dim: int[]? = None, correction: scalar? = None, keepdim: bool = False) -> tensor, tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    correction: float | Sym | None
    keepdim: bool

class StdMean(_Typed):
    """`aten.std_mean(self: tensor, unbiased: bool = True) -> tensor, tensor`"""
    self: Value
    unbiased: bool

class StdMeanDim(_Typed):
    """`aten.std_mean.dim(self: tensor, dim: int[]?, unbiased: bool = True, keepdim: bool = False) -> tensor, tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    unbiased: bool
    keepdim: bool

class StdMeanCorrection(_Typed):
    """`aten.std_mean.correction(self: tensor, dim: int[]? = None, correction: scalar? = None, keepdim: bool = False) -> tensor, tensor`"""
    self: Value
    dim: tuple[int, ...] | None
    correction: float | Sym | None
    keepdim: bool

class LinalgVectorNorm(_Typed):
    """`aten.linalg_vector_norm(self: tensor, ord: scalar = 2, dim: int[]? = None, keepdim: bool = False, dtype: dtype? = None) -> tensor`"""
    self: Value
    ord: float | Sym
    dim: tuple[int, ...] | None
    keepdim: bool
    dtype: DType | None

class Cumsum(_Typed):
    """`aten.cumsum(self: tensor, dim: int, dtype: dtype? = None) -> tensor`"""
    self: Value
    dim: int
    dtype: DType | None

class Topk(_Typed):
    """`aten.topk(self: tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> tensor, tensor`"""
    self: Value
    k: Dim
    dim: int
    largest: bool
    sorted: bool

class View(_Typed):
    """`aten.view(self: tensor, size: int[]) -> tensor`"""
    self: Value
    size: tuple[Dim, ...]

class ViewDtype(_Typed):
    """`aten.view.dtype(self: tensor, dtype: dtype) -> tensor`"""
    self: Value
    dtype: DType

class ViewAsReal(_Typed):
    """`aten.view_as_real(self: tensor) -> tensor`"""
    self: Value

class ViewAsComplex(_Typed):
    """`aten.view_as_complex(self: tensor) -> tensor`"""
    self: Value

class Reshape(_Typed):
    """`aten.reshape(self: tensor, shape: int[]) -> tensor`"""
    self: Value
    shape: tuple[Dim, ...]

class FlattenUsingInts(_Typed):
    """`aten.flatten.using_ints(self: tensor, start_dim: int = 0, end_dim: int = -1) -> tensor`"""
    self: Value
    start_dim: int
    end_dim: int

class UnflattenInt(_Typed):
    """`aten.unflatten.int(self: tensor, dim: int, sizes: int[]) -> tensor`"""
    self: Value
    dim: int
    sizes: tuple[Dim, ...]

class Squeeze(_Typed):
    """`aten.squeeze(self: tensor) -> tensor`"""
    self: Value

class SqueezeDim(_Typed):
    """`aten.squeeze.dim(self: tensor, dim: int) -> tensor`"""
    self: Value
    dim: int

class SqueezeDims(_Typed):
    """`aten.squeeze.dims(self: tensor, dim: int[]) -> tensor`"""
    self: Value
    dim: tuple[int, ...]

class Unsqueeze(_Typed):
    """`aten.unsqueeze(self: tensor, dim: int) -> tensor`"""
    self: Value
    dim: int

class Permute(_Typed):
    """`aten.permute(self: tensor, dims: int[]) -> tensor`"""
    self: Value
    dims: tuple[int, ...]

class TransposeInt(_Typed):
    """`aten.transpose.int(self: tensor, dim0: int, dim1: int) -> tensor`"""
    self: Value
    dim0: int
    dim1: int

class T(_Typed):
    """`aten.t(self: tensor) -> tensor`"""
    self: Value

class Expand(_Typed):
    """`aten.expand(self: tensor, size: int[]) -> tensor`"""
    self: Value
    size: tuple[Dim, ...]

class Repeat(_Typed):
    """`aten.repeat(self: tensor, repeats: int[]) -> tensor`"""
    self: Value
    repeats: tuple[Dim, ...]

class RepeatInterleaveSelfInt(_Typed):
    """`aten.repeat_interleave.self_int(self: tensor, repeats: int, dim: int? = None, output_size: int? = None) -> tensor`"""
    self: Value
    repeats: Dim
    dim: int | None
    output_size: Dim | None

class SliceTensor(_Typed):
    """`aten.slice.Tensor(self: tensor, dim: int = 0, start: int? = None, end: int? = None, step: int = 1) -> tensor`"""
    self: Value
    dim: int
    start: Dim | None
    end: Dim | None
    step: Dim

class SelectInt(_Typed):
    """`aten.select.int(self: tensor, dim: int, index: int) -> tensor`"""
    self: Value
    dim: int
    index: Dim

class Narrow(_Typed):
    """`aten.narrow(self: tensor, dim: int, start: int, length: int) -> tensor`"""
    self: Value
    dim: int
    start: Dim
    length: Dim

class SplitTensor(_Typed):
    """`aten.split.Tensor(self: tensor, split_size: int, dim: int = 0) -> tensor[]`"""
    self: Value
    split_size: Dim
    dim: int

class SplitWithSizes(_Typed):
    """`aten.split_with_sizes(self: tensor, split_sizes: int[], dim: int = 0) -> tensor[]`"""
    self: Value
    split_sizes: tuple[Dim, ...]
    dim: int

class Chunk(_Typed):
    """`aten.chunk(self: tensor, chunks: int, dim: int = 0) -> tensor[]`"""
    self: Value
    chunks: Dim
    dim: int

class UnbindInt(_Typed):
    """`aten.unbind.int(self: tensor, dim: int = 0) -> tensor[]`"""
    self: Value
    dim: int

class Cat(_Typed):
    """`aten.cat(tensors: tensor[], dim: int = 0) -> tensor`"""
    tensors: tuple[Value, ...]
    dim: int

class Stack(_Typed):
    """`aten.stack(tensors: tensor[], dim: int = 0) -> tensor`"""
    tensors: tuple[Value, ...]
    dim: int

class Flip(_Typed):
    """`aten.flip(self: tensor, dims: int[]) -> tensor`"""
    self: Value
    dims: tuple[int, ...]

class Roll(_Typed):
    """`aten.roll(self: tensor, shifts: int[], dims: int[] = []) -> tensor`"""
    self: Value
    shifts: tuple[Dim, ...]
    dims: tuple[int, ...]

class Unfold(_Typed):
    """`aten.unfold(self: tensor, dimension: int, size: int, step: int) -> tensor`"""
    self: Value
    dimension: int
    size: Dim
    step: Dim

class Diagonal(_Typed):
    """`aten.diagonal(self: tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> tensor`"""
    self: Value
    offset: Dim
    dim1: int
    dim2: int

class AsStrided(_Typed):
    """`aten.as_strided(self: tensor, size: int[], stride: int[], storage_offset: int? = None) -> tensor`"""
    self: Value
    size: tuple[Dim, ...]
    stride: tuple[Dim, ...]
    storage_offset: Dim | None

class Tril(_Typed):
    """`aten.tril(self: tensor, diagonal: int = 0) -> tensor`"""
    self: Value
    diagonal: Dim

class PixelShuffle(_Typed):
    """`aten.pixel_shuffle(self: tensor, upscale_factor: int) -> tensor`"""
    self: Value
    upscale_factor: Dim

class PixelUnshuffle(_Typed):
    """`aten.pixel_unshuffle(self: tensor, downscale_factor: int) -> tensor`"""
    self: Value
    downscale_factor: Dim

class ChannelShuffle(_Typed):
    """`aten.channel_shuffle(self: tensor, groups: int) -> tensor`"""
    self: Value
    groups: int

class Pad(_Typed):
    """`aten.pad(self: tensor, pad: int[], mode: str = 'constant', value: float? = None) -> tensor`"""
    self: Value
    pad: tuple[Dim, ...]
    mode: str
    value: float | None

class ConstantPadNd(_Typed):
    """`aten.constant_pad_nd(self: tensor, pad: int[], value: scalar = 0) -> tensor`"""
    self: Value
    pad: tuple[Dim, ...]
    value: float | Sym

class ReflectionPad1d(_Typed):
    """`aten.reflection_pad1d(self: tensor, padding: int[]) -> tensor`"""
    self: Value
    padding: tuple[Dim, ...]

class ReflectionPad2d(_Typed):
    """`aten.reflection_pad2d(self: tensor, padding: int[]) -> tensor`"""
    self: Value
    padding: tuple[Dim, ...]

class ReflectionPad3d(_Typed):
    """`aten.reflection_pad3d(self: tensor, padding: int[]) -> tensor`"""
    self: Value
    padding: tuple[Dim, ...]

class ReplicationPad1d(_Typed):
    """`aten.replication_pad1d(self: tensor, padding: int[]) -> tensor`"""
    self: Value
    padding: tuple[Dim, ...]

class ReplicationPad2d(_Typed):
    """`aten.replication_pad2d(self: tensor, padding: int[]) -> tensor`"""
    self: Value
    padding: tuple[Dim, ...]

class ReplicationPad3d(_Typed):
    """`aten.replication_pad3d(self: tensor, padding: int[]) -> tensor`"""
    self: Value
    padding: tuple[Dim, ...]

class UpsampleNearest1dVec(_Typed):
    """`aten.upsample_nearest1d.vec(input: tensor, output_size: int[]?, scale_factors: float[]?) -> tensor`"""
    output_size: tuple[Dim, ...] | None
    scale_factors: tuple[float, ...] | None

class UpsampleNearest2dVec(_Typed):
    """`aten.upsample_nearest2d.vec(input: tensor, output_size: int[]?, scale_factors: float[]?) -> tensor`"""
    output_size: tuple[Dim, ...] | None
    scale_factors: tuple[float, ...] | None

class UpsampleNearest3dVec(_Typed):
    """`aten.upsample_nearest3d.vec(input: tensor, output_size: int[]?, scale_factors: float[]?) -> tensor`"""
    output_size: tuple[Dim, ...] | None
    scale_factors: tuple[float, ...] | None

class UpsampleLinear1dVec(_Typed):
    """`aten.upsample_linear1d.vec(input: tensor, output_size: int[]?, align_corners: bool, scale_factors: float[]?) -> tensor`"""
    output_size: tuple[Dim, ...] | None
    align_corners: bool
    scale_factors: tuple[float, ...] | None

class UpsampleBilinear2dVec(_Typed):
    """`aten.upsample_bilinear2d.vec(input: tensor, output_size: int[]?, align_corners: bool, scale_factors: float[]?) -> tensor`"""
    output_size: tuple[Dim, ...] | None
    align_corners: bool
    scale_factors: tuple[float, ...] | None

class _UpsampleBilinear2dAa(_Typed):
    """`aten._upsample_bilinear2d_aa(self: tensor, output_size: int[], align_corners: bool, scales_h: float? = None, scales_w: float? = None) -> tensor`"""
    self: Value
    output_size: tuple[Dim, ...]
    align_corners: bool
    scales_h: float | None
    scales_w: float | None

class GridSampler2d(_Typed):
    """`aten.grid_sampler_2d(input: tensor, grid: tensor, interpolation_mode: int, padding_mode: int, align_corners: bool) -> tensor`"""
    grid: Value
    interpolation_mode: int
    padding_mode: int
    align_corners: bool

class Embedding(_Typed):
    """`aten.embedding(weight: tensor, indices: tensor) -> tensor`"""
    weight: Value
    indices: Value

class IndexTensor(_Typed):
    """`aten.index.Tensor(self: tensor, indices: tensor?[]) -> tensor`"""
    self: Value
    indices: tuple[Value | None, ...]

class IndexSelect(_Typed):
    """`aten.index_select(self: tensor, dim: int, index: tensor) -> tensor`"""
    self: Value
    dim: int
    index: Value

class Gather(_Typed):
    """`aten.gather(self: tensor, dim: int, index: tensor) -> tensor`"""
    self: Value
    dim: int
    index: Value

class IndexPut(_Typed):
    """`aten.index_put(self: tensor, indices: tensor?[], values: tensor, accumulate: bool = False) -> tensor`"""
    self: Value
    indices: tuple[Value | None, ...]
    values: Value
    accumulate: bool

class ScatterSrc(_Typed):
    """`aten.scatter.src(self: tensor, dim: int, index: tensor, src: tensor) -> tensor`"""
    self: Value
    dim: int
    index: Value
    src: Value

class ScatterValue(_Typed):
    """`aten.scatter.value(self: tensor, dim: int, index: tensor, value: scalar) -> tensor`"""
    self: Value
    dim: int
    index: Value
    value: float | Sym

class ScatterAdd(_Typed):
    """`aten.scatter_add(self: tensor, dim: int, index: tensor, src: tensor) -> tensor`"""
    self: Value
    dim: int
    index: Value
    src: Value

class SliceScatter(_Typed):
    """`aten.slice_scatter(self: tensor, src: tensor, dim: int = 0, start: int? = None, end: int? = None, step: int = 1) -> tensor`"""
    self: Value
    src: Value
    dim: int
    start: Dim | None
    end: Dim | None
    step: Dim

class SelectScatter(_Typed):
    """`aten.select_scatter(self: tensor, src: tensor, dim: int, index: int) -> tensor`"""
    self: Value
    src: Value
    dim: int
    index: Dim

class MaskedScatter(_Typed):
    """`aten.masked_scatter(self: tensor, mask: tensor, source: tensor) -> tensor`"""
    self: Value
    mask: Value
    source: Value

class MaskedSelect(_Typed):
    """`aten.masked_select(self: tensor, mask: tensor) -> tensor`"""
    self: Value
    mask: Value

class Nonzero(_Typed):
    """`aten.nonzero(self: tensor) -> tensor`"""
    self: Value

class RepeatInterleaveTensor(_Typed):
    """`aten.repeat_interleave.Tensor(repeats: tensor, output_size: int? = None) -> tensor`"""
    repeats: Value
    output_size: Dim | None

class Linear(_Typed):
    """`aten.linear(input: tensor, weight: tensor, bias: tensor? = None) -> tensor`"""
    weight: Value
    bias: Value | None

class Matmul(_Typed):
    """`aten.matmul(self: tensor, other: tensor) -> tensor`"""
    self: Value
    other: Value

class Mm(_Typed):
    """`aten.mm(self: tensor, mat2: tensor) -> tensor`"""
    self: Value
    mat2: Value

class Bmm(_Typed):
    """`aten.bmm(self: tensor, mat2: tensor) -> tensor`"""
    self: Value
    mat2: Value

class Addmm(_Typed):
    """`aten.addmm(self: tensor, mat1: tensor, mat2: tensor, beta: scalar = 1, alpha: scalar = 1) -> tensor`"""
    self: Value
    mat1: Value
    mat2: Value
    beta: float | Sym
    alpha: float | Sym

class Baddbmm(_Typed):
    """`aten.baddbmm(self: tensor, batch1: tensor, batch2: tensor, beta: scalar = 1, alpha: scalar = 1) -> tensor`"""
    self: Value
    batch1: Value
    batch2: Value
    beta: float | Sym
    alpha: float | Sym

class ScaledDotProductAttention(_Typed):
    """`aten.scaled_dot_product_attention(query: tensor, key: tensor, value: tensor, attn_mask: tensor? = None, dropout_p: float = 0.0, is_causal: bool = False, scale: float? = None, enable_gqa: bool = False) -> tensor`"""
    query: Value
    key: Value
    value: Value
    attn_mask: Value | None
    dropout_p: float
    is_causal: bool
    scale: float | None
    enable_gqa: bool

class _GroupedMm(_Typed):
    """`aten._grouped_mm(self: tensor, mat2: tensor, offs: tensor? = None, bias: tensor? = None, out_dtype: dtype? = None) -> tensor`"""
    self: Value
    mat2: Value
    offs: Value | None
    bias: Value | None
    out_dtype: DType | None

class _CdistForward(_Typed):
    """`aten._cdist_forward(x1: tensor, x2: tensor, p: float, compute_mode: int?) -> tensor`"""
    x1: Value
    x2: Value
    p: float
    compute_mode: int | None

class _PdistForward(_Typed):
    """`aten._pdist_forward(self: tensor, p: float = 2.0) -> tensor`"""
    self: Value
    p: float

class Conv1d(_Typed):
    """`aten.conv1d(input: tensor, weight: tensor, bias: tensor? = None, stride: int[] = [1], padding: int[] = [0], dilation: int[] = [1], groups: int = 1) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    dilation: tuple[Dim, ...]
    groups: int

class Conv2d(_Typed):
    """`aten.conv2d(input: tensor, weight: tensor, bias: tensor? = None, stride: int[] = [1, 1], padding: int[] = [0, 0], dilation: int[] = [1, 1], groups: int = 1) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    dilation: tuple[Dim, ...]
    groups: int

class Conv3d(_Typed):
    """`aten.conv3d(input: tensor, weight: tensor, bias: tensor? = None, stride: int[] = [1, 1, 1], padding: int[] = [0, 0, 0], dilation: int[] = [1, 1, 1], groups: int = 1) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    dilation: tuple[Dim, ...]
    groups: int

class Conv1dPadding(_Typed):
    """`aten.conv1d.padding(input: tensor, weight: tensor, bias: tensor? = None, stride: int[] = [1], padding: str = 'valid', dilation: int[] = [1], groups: int = 1) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: str
    dilation: tuple[Dim, ...]
    groups: int

class Conv2dPadding(_Typed):
    """`aten.conv2d.padding(input: tensor, weight: tensor, bias: tensor? = None, stride: int[] = [1, 1], padding: str = 'valid', dilation: int[] = [1, 1], groups: int = 1) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: str
    dilation: tuple[Dim, ...]
    groups: int

class Conv3dPadding(_Typed):
    """`aten.conv3d.padding(input: tensor, weight: tensor, bias: tensor? = None, stride: int[] = [1, 1, 1], padding: str = 'valid', dilation: int[] = [1, 1, 1], groups: int = 1) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: str
    dilation: tuple[Dim, ...]
    groups: int

class ConvTranspose1d(_Typed):
    """`aten.conv_transpose1d(input: tensor, weight: tensor, bias: tensor? = None, stride: int[] = [1], padding: int[] = [0], output_padding: int[] = [0], groups: int = 1, dilation: int[] = [1]) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    output_padding: tuple[Dim, ...]
    groups: int
    dilation: tuple[Dim, ...]

class ConvTranspose2dInput(_Typed):
    """`aten.conv_transpose2d.input(input: tensor, weight: tensor, bias: tensor? = None, stride: int[] = [1, 1], padding: int[] = [0, 0], output_padding: int[] = [0, 0], groups: int = 1, dilation: int[] = [1, 1]) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    output_padding: tuple[Dim, ...]
    groups: int
    dilation: tuple[Dim, ...]

class ConvTranspose3dInput(_Typed):
    """`aten.conv_transpose3d.input(input: tensor, weight: tensor, bias: tensor? = None, stride: int[] = [1, 1, 1], padding: int[] = [0, 0, 0], output_padding: int[] = [0, 0, 0], groups: int = 1, dilation: int[] = [1, 1, 1]) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    output_padding: tuple[Dim, ...]
    groups: int
    dilation: tuple[Dim, ...]

class Convolution(_Typed):
    """`aten.convolution(input: tensor, weight: tensor, bias: tensor?, stride: int[], padding: int[], dilation: int[], transposed: bool, output_padding: int[], groups: int) -> tensor`"""
    weight: Value
    bias: Value | None
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    dilation: tuple[Dim, ...]
    transposed: bool
    output_padding: tuple[Dim, ...]
    groups: int

class MaxPool1d(_Typed):
    """`aten.max_pool1d(self: tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0], dilation: int[] = [1], ceil_mode: bool = False) -> tensor`"""
    self: Value
    kernel_size: tuple[Dim, ...]
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    dilation: tuple[Dim, ...]
    ceil_mode: bool

class MaxPool2d(_Typed):
    """`aten.max_pool2d(self: tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0, 0], dilation: int[] = [1, 1], ceil_mode: bool = False) -> tensor`"""
    self: Value
    kernel_size: tuple[Dim, ...]
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    dilation: tuple[Dim, ...]
    ceil_mode: bool

class MaxPool3d(_Typed):
    """`aten.max_pool3d(self: tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0, 0, 0], dilation: int[] = [1, 1, 1], ceil_mode: bool = False) -> tensor`"""
    self: Value
    kernel_size: tuple[Dim, ...]
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    dilation: tuple[Dim, ...]
    ceil_mode: bool

class MaxPool2dWithIndices(_Typed):
    """`aten.max_pool2d_with_indices(self: tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0, 0], dilation: int[] = [1, 1], ceil_mode: bool = False) -> tensor, tensor`"""
    self: Value
    kernel_size: tuple[Dim, ...]
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    dilation: tuple[Dim, ...]
    ceil_mode: bool

class AvgPool1d(_Typed):
    """`aten.avg_pool1d(self: tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0], ceil_mode: bool = False, count_include_pad: bool = True) -> tensor`"""
    self: Value
    kernel_size: tuple[Dim, ...]
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    ceil_mode: bool
    count_include_pad: bool

class AvgPool2d(_Typed):
    """`aten.avg_pool2d(self: tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0, 0], ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int? = None) -> tensor`"""
    self: Value
    kernel_size: tuple[Dim, ...]
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    ceil_mode: bool
    count_include_pad: bool
    divisor_override: Dim | None

class AvgPool3d(_Typed):
    """`aten.avg_pool3d(self: tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0, 0, 0], ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int? = None) -> tensor`"""
    self: Value
    kernel_size: tuple[Dim, ...]
    stride: tuple[Dim, ...]
    padding: tuple[Dim, ...]
    ceil_mode: bool
    count_include_pad: bool
    divisor_override: Dim | None

class AdaptiveAvgPool1d(_Typed):
    """`aten.adaptive_avg_pool1d(self: tensor, output_size: int[]) -> tensor`"""
    self: Value
    output_size: tuple[Dim, ...]

class AdaptiveAvgPool2d(_Typed):
    """`aten.adaptive_avg_pool2d(self: tensor, output_size: int[]) -> tensor`"""
    self: Value
    output_size: tuple[Dim, ...]

class AdaptiveAvgPool3d(_Typed):
    """`aten.adaptive_avg_pool3d(self: tensor, output_size: int[]) -> tensor`"""
    self: Value
    output_size: tuple[Dim, ...]

class BatchNorm(_Typed):
    """`aten.batch_norm(input: tensor, weight: tensor?, bias: tensor?, running_mean: tensor?, running_var: tensor?, training: bool, momentum: float, eps: float) -> tensor`"""
    weight: Value | None
    bias: Value | None
    running_mean: Value | None
    running_var: Value | None
    training: bool
    momentum: float
    eps: float

class _NativeBatchNormLegitNoTraining(_Typed):
    """`aten._native_batch_norm_legit_no_training(input: tensor, weight: tensor?, bias: tensor?, running_mean: tensor, running_var: tensor, momentum: float, eps: float) -> tensor, tensor, tensor`"""
    weight: Value | None
    bias: Value | None
    running_mean: Value
    running_var: Value
    momentum: float
    eps: float

class LayerNorm(_Typed):
    """`aten.layer_norm(input: tensor, normalized_shape: int[], weight: tensor? = None, bias: tensor? = None, eps: float = 1e-05) -> tensor`"""
    normalized_shape: tuple[Dim, ...]
    weight: Value | None
    bias: Value | None
    eps: float

class NativeLayerNorm(_Typed):
    """`aten.native_layer_norm(input: tensor, normalized_shape: int[], weight: tensor?, bias: tensor?, eps: float) -> tensor, tensor, tensor`"""
    normalized_shape: tuple[Dim, ...]
    weight: Value | None
    bias: Value | None
    eps: float

class RmsNorm(_Typed):
    """`aten.rms_norm(input: tensor, normalized_shape: int[], weight: tensor? = None, eps: float? = None) -> tensor`"""
    normalized_shape: tuple[Dim, ...]
    weight: Value | None
    eps: float | None

class GroupNorm(_Typed):
    """`aten.group_norm(input: tensor, num_groups: int, weight: tensor? = None, bias: tensor? = None, eps: float = 1e-05) -> tensor`"""
    num_groups: int
    weight: Value | None
    bias: Value | None
    eps: float

class InstanceNorm(_Typed):
    """`aten.instance_norm(input: tensor, weight: tensor?, bias: tensor?, running_mean: tensor?, running_var: tensor?, use_input_stats: bool, momentum: float, eps: float) -> tensor`"""
    weight: Value | None
    bias: Value | None
    running_mean: Value | None
    running_var: Value | None
    use_input_stats: bool
    momentum: float
    eps: float

class Full(_Typed):
    """`aten.full(size: int[], fill_value: scalar, dtype: dtype? = None) -> tensor`"""
    size: tuple[Dim, ...]
    fill_value: float | Sym
    dtype: DType | None

class ScalarTensor(_Typed):
    """`aten.scalar_tensor(s: scalar, dtype: dtype? = None) -> tensor`"""
    s: float | Sym
    dtype: DType | None

class ArangeStartStep(_Typed):
    """`aten.arange.start_step(start: scalar, end: scalar, step: scalar = 1, dtype: dtype? = None) -> tensor`"""
    start: float | Sym
    end: float | Sym
    step: float | Sym
    dtype: DType | None

class Rand(_Typed):
    """`aten.rand(size: int[], dtype: dtype? = None) -> tensor`"""
    size: tuple[Dim, ...]
    dtype: DType | None

class Randn(_Typed):
    """`aten.randn(size: int[], dtype: dtype? = None) -> tensor`"""
    size: tuple[Dim, ...]
    dtype: DType | None

class SymSizeInt(_Typed):
    """`aten.sym_size.int(self: tensor, dim: int) -> int`"""
    self: Value
    dim: int

class _LocalScalarDense(_Typed):
    """`aten._local_scalar_dense(self: tensor) -> scalar`"""
    self: Value

__all__ = [
    "AddTensor", "AddScalar", "SubTensor", "SubScalar", "RsubTensor", "RsubScalar", "MulTensor", "MulScalar",
    "DivTensor", "DivScalar", "DivTensorMode", "DivScalarMode", "FloorDivide", "FmodTensor", "FmodScalar",
    "RemainderTensor", "RemainderScalar", "PowTensorTensor", "PowTensorScalar", "PowScalar", "Maximum", "Minimum",
    "Atan2", "Clamp", "ClampTensor", "ClampMin", "ClampMax", "Abs", "Neg", "Sign", "Reciprocal", "Square", "Sqrt",
    "Rsqrt", "Exp", "Expm1", "Log", "Log2", "Log10", "Log1p", "Logit", "Erf", "Sin", "Cos", "Tan", "Asin", "Acos",
    "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Floor", "Ceil", "Round", "Trunc", "Relu", "Relu6",
    "Hardtanh", "Sigmoid", "Hardsigmoid", "Hardswish", "Silu", "Mish", "Gelu", "Elu", "LeakyRelu", "Softshrink",
    "Softplus", "LogSigmoid", "Threshold", "Prelu", "Glu", "SoftmaxInt", "LogSoftmaxInt", "_Softmax", "_LogSoftmax",
    "_SafeSoftmax", "EqTensor", "EqScalar", "NeTensor", "NeScalar", "LtTensor", "LtScalar", "LeTensor", "LeScalar",
    "GtTensor", "GtScalar", "GeTensor", "GeScalar", "BitwiseAndTensor", "BitwiseAndScalar", "BitwiseOrTensor",
    "BitwiseOrScalar", "BitwiseXorTensor", "BitwiseXorScalar", "BitwiseNot", "BitwiseLeftShiftTensor",
    "BitwiseLeftShiftTensorScalar", "BitwiseRightShiftTensor", "BitwiseRightShiftTensorScalar", "LogicalAnd",
    "LogicalOr", "LogicalXor", "LogicalNot", "Isnan", "Isinf", "WhereSelf", "MaskedFillScalar", "MaskedFillTensor",
    "Alias", "Clone", "_ToCopy", "Dropout", "Copy", "Sum", "SumDimIntList", "Mean", "MeanDim", "Amax", "Amin", "Max",
    "Min", "MaxDim", "MinDim", "Argmax", "Argmin", "Prod", "ProdDimInt", "Any", "AnyDim", "AnyDims", "Var", "VarDim",
    "VarCorrection", "Std", "StdDim", "StdCorrection", "VarMean", "VarMeanDim", "VarMeanCorrection", "StdMean",
    "StdMeanDim", "StdMeanCorrection", "LinalgVectorNorm", "Cumsum", "Topk", "View", "ViewDtype", "ViewAsReal",
    "ViewAsComplex", "Reshape", "FlattenUsingInts", "UnflattenInt", "Squeeze", "SqueezeDim", "SqueezeDims", "Unsqueeze",
    "Permute", "TransposeInt", "T", "Expand", "Repeat", "RepeatInterleaveSelfInt", "SliceTensor", "SelectInt", "Narrow",
    "SplitTensor", "SplitWithSizes", "Chunk", "UnbindInt", "Cat", "Stack", "Flip", "Roll", "Unfold", "Diagonal",
    "AsStrided", "Tril", "PixelShuffle", "PixelUnshuffle", "ChannelShuffle", "Pad", "ConstantPadNd", "ReflectionPad1d",
    "ReflectionPad2d", "ReflectionPad3d", "ReplicationPad1d", "ReplicationPad2d", "ReplicationPad3d",
    "UpsampleNearest1dVec", "UpsampleNearest2dVec", "UpsampleNearest3dVec", "UpsampleLinear1dVec",
    "UpsampleBilinear2dVec", "_UpsampleBilinear2dAa", "GridSampler2d", "Embedding", "IndexTensor", "IndexSelect",
    "Gather", "IndexPut", "ScatterSrc", "ScatterValue", "ScatterAdd", "SliceScatter", "SelectScatter", "MaskedScatter",
    "MaskedSelect", "Nonzero", "RepeatInterleaveTensor", "Linear", "Matmul", "Mm", "Bmm", "Addmm", "Baddbmm",
    "ScaledDotProductAttention", "_GroupedMm", "_CdistForward", "_PdistForward", "Conv1d", "Conv2d", "Conv3d",
    "Conv1dPadding", "Conv2dPadding", "Conv3dPadding", "ConvTranspose1d", "ConvTranspose2dInput",
    "ConvTranspose3dInput", "Convolution", "MaxPool1d", "MaxPool2d", "MaxPool3d", "MaxPool2dWithIndices", "AvgPool1d",
    "AvgPool2d", "AvgPool3d", "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "BatchNorm",
    "_NativeBatchNormLegitNoTraining", "LayerNorm", "NativeLayerNorm", "RmsNorm", "GroupNorm", "InstanceNorm", "Full",
    "ScalarTensor", "ArangeStartStep", "Rand", "Randn", "SymSizeInt", "_LocalScalarDense",
]
