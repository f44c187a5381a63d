"""The xnnpack dialect: one op for each XN01 node that the runtime implements, and the subgraph that holds them."""

from xdsl.ir import Dialect

from . import elementwise, movement, pooling, products, quantized
from .elementwise import *
from .movement import *
from .node import MAX_RANK as MAX_RANK
from .node import Clamping as Clamping
from .node import Node as Node
from .pooling import *
from .products import *
from .quantized import Grid as Grid
from .quantized import QBInt4 as QBInt4
from .quantized import QCInt4 as QCInt4
from .quantized import QCInt8 as QCInt8
from .quantized import QDInt8 as QDInt8
from .quantized import QInt8 as QInt8
from .quantized import element_of as element_of
from .quantized import grid_of as grid_of
from .subgraph import Subgraph as Subgraph
from .subgraph import Yield as Yield

NODES: list[type[Node]] = [*elementwise.NODES, *movement.NODES, *products.NODES, *pooling.NODES]

Xnnpack = Dialect("xnnpack", [*NODES, Subgraph, Yield], quantized.TYPES)
