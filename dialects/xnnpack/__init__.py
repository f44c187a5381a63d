"""The xnnpack dialect: one op for each XN01 node that the runtime implements, and the subgraph that holds them."""

from xdsl.ir import Dialect

from . import elementwise, movement, pooling, products, quantized
from .elementwise import (
    Abs,
    Add,
    ApproxGelu,
    Arithmetic,
    Binary,
    Ceil,
    Clamp,
    Convert,
    Copy,
    Cos,
    Divide,
    Elu,
    Exp,
    Floor,
    Gelu,
    Hardswish,
    LeakyRelu,
    Log,
    Maximum,
    Minimum,
    Multiply,
    Negate,
    Prelu,
    Rsqrt,
    Sigmoid,
    Sin,
    Softmax,
    Sqrt,
    Square,
    Subtract,
    Tanh,
    Unary,
)
from .movement import MAX_CONCATENATED, Concatenate, Pad, Reshape, Slice, Transpose
from .node import MAX_RANK, Clamping, Node
from .pooling import ArgmaxPool2d, AvgPool2d, GlobalAvgPool2d, MaxPool2d, Pooling, ResizeBilinear2d
from .products import (
    BatchMatrixMultiply,
    Conv2d,
    Convolution,
    ConvTranspose2d,
    DepthwiseConv2d,
    FullyConnected,
    Weighted,
)
from .quantized import Grid, QBInt4, QCInt4, QCInt8, QDInt8, QInt8, element_of, grid_of
from .subgraph import Subgraph, Yield

NODES = [*elementwise.NODES, *movement.NODES, *products.NODES, *pooling.NODES]

Xnnpack = Dialect("xnnpack", [*NODES, Subgraph, Yield], quantized.TYPES)
