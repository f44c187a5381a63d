"""The xnnpack dialect: one op for each XN01 node that the runtime implements, and the subgraph that holds them."""

from xdsl.ir import Dialect

from . import elementwise, movement, pooling, products, quantized
from .elementwise import *
from .movement import *
from .node import MAX_RANK, Clamping, Node
from .pooling import *
from .products import *
from .quantized import Grid, QBInt4, QCInt4, QCInt8, QDInt8, QInt8, element_of, grid_of
from .subgraph import Subgraph, Yield

__all__ = ["MAX_RANK", "NODES", "Clamping", "Node", "Subgraph", "Xnnpack", "Yield"]
__all__ += ["Grid", "QBInt4", "QCInt4", "QCInt8", "QDInt8", "QInt8", "element_of", "grid_of"]

NODES: list[type[Node]] = [*elementwise.NODES, *movement.NODES, *products.NODES, *pooling.NODES]

Xnnpack = Dialect("xnnpack", [*NODES, Subgraph, Yield], quantized.TYPES)
