"""How each kernel's loops are tiled, from a CPU's registers and caches. A schedule that is there already stays."""

from __future__ import annotations

import hashlib
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...base.errors import CompileError
from ...dialects import aten, gen, xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import HALVES
from ...dialects.gen.kernels import SCHEDULE
from ...dialects.prim.constant import blob_of
from ...dialects.prim.records import RecordAttr
from ...dialects.types import dtype, shape
from ...ir.liveness import all_ops
from ...ir.locations import Origin
from ...ir.settings import options_of
from ...targets.cpus import has_half_arithmetic
from ...targets.vector_units import NEON_FP16, VectorUnit, units_for, with_dot_products
from ..convolution.timings import MARGIN, Timings
from ..rewrite import CompilerPass, Options
from .indices import Position, bounds, largest
from .kinds import CONVOLUTIONS, HELD, IN_HALF, INTEGER_LAYERS, PRODUCTS, WINDOWS, WINOGRAD, tensors_of
from .movement import extents
from .products import Product, WinogradAxis
from .weights import WEIGHTED, as_stored

LINE = 16
"""The f32 in a cache line. A family's weights lie in panels so wide, which suits each of its members."""
_PAGE, _SPARE_WAYS = 1024, 6
_VARIANTS = ((0, 1), (1, 1), (0, 0.4), (0, 2.5), (2, 1))
"""The place of a tile in the cost model's order, and a factor for the size of a block."""
VARIANTS = len(_VARIANTS)
_MOST_IN_TILE = 32
_TALLEST, _ROW_POINTERS = 14, 8
"""Rows that are no fixed distance apart each take one of x86's few integer registers."""
_BUSY_SUMS = 8
"""Two multipliers with a latency of four cycles need so many independent sums."""
MANY_ROWS = 24
"""Enough to repay widening a panel once for all of them."""
_FEWEST_TILES = 4
"""In a block of a chain, to repay fetching each panel."""
_WINOGRAD_TILES = 48
"""Enough to repay transforming the filter again."""


@dataclass(frozen=True)
class Schedule:
    rows: int
    vectors: int
    """A tile of so many rows or pixels, and vectors along each, stays in registers."""
    panel: int
    """The weights of so many columns lie together."""
    block: int = 1
    """So many tiles of rows meet each panel before the next panel is read."""
    split: str = "rows"
    """What threads share out: `rows` or `columns`."""
    backwards: bool = False
    """Whether the panels are read from the last to the first."""

    @staticmethod
    def of(op: Operation, unit: VectorUnit) -> Schedule:
        """Checked, as it may have been edited."""
        record = op.attributes.get(SCHEDULE)
        entries = record.entries if isinstance(record, RecordAttr) else {}
        own, place = entries.get(unit.name), f"{op.name} at {Origin.of(op)}"
        if not isinstance(own, dict):
            raise CompileError(f"{place} has no schedule for {unit.name}; run schedule-kernels first")
        if not {"rows", "vectors", "panel"} <= own.keys() <= (names := {each.name for each in fields(Schedule)}):
            raise CompileError(f"the schedule of {place} needs rows, vectors and panel, of {', '.join(sorted(names))}")
        found = Schedule(**own)
        counts = found.rows, found.vectors, found.panel, found.block
        if not all(type(each) is int and each > 0 for each in counts) or found.split not in ("rows", "columns"):
            raise CompileError(f"the schedule of {place} must have positive numbers, and split rows or columns")
        registers = found.rows * found.vectors / vectors_in_register(op, unit)
        if registers > _MOST_IN_TILE or found.panel > _MOST_IN_TILE * LINE:
            raise CompileError(f"the schedule of {place} has over {_MOST_IN_TILE} vectors in a tile or panel")
        if found.panel % unit.lanes or any(
            isinstance(e, dict) and e.get("panel") != found.panel for e in entries.values()
        ):
            raise CompileError(f"the schedule of {place} needs one panel for all CPUs, of whole vectors")
        return found


@dataclass(frozen=True)
class ScheduleKernels(CompilerPass):
    """Gives each product and window in a kernel its tile of registers, its blocks and its packing, for each CPU."""

    name = "schedule-kernels"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        timings = Timings.of(module)
        assign(module, lambda variants: variants.quickest(timings.kernels if timings else {}))


@dataclass(frozen=True)
class Variants:
    """The schedules that tuning tries for a kernel. The first is the cost model's."""

    key: str
    """Equal for kernels that take the same time."""
    schedules: list[dict[Operation, dict[str, Schedule]]]
    """Each by op and by vector unit."""

    @staticmethod
    def of(kernel: gen.Fused, units: Sequence[VectorUnit]) -> Variants:
        is_chain = any(HELD in op.attributes for op in kernel.ops)
        ops = [op for op in kernel.ops if isinstance(op, PRODUCTS + WINDOWS) and SCHEDULE not in op.attributes]

        def schedules(op: Operation, variant: int) -> dict[str, Schedule]:
            is_family = len({unit.lanes for unit in units}) > 1

            def of_unit(unit: VectorUnit) -> Schedule:
                """Both products of attention take the rows of the first one's tile, so these must fit the second's."""
                is_first = isinstance(op, aten.Matmul) and op is not ops[-1]
                tallest = _schedule(ops[-1], unit, is_family, is_chain, variant).rows if is_first else _TALLEST
                return _schedule(op, unit, is_family, is_chain, variant, tallest)

            own = {unit.name: of_unit(unit) for unit in units}
            leading = [unit for unit in units if not unit.multiplies_matrices][-1]  # the others lay a panel out anew
            return {name: replace(each, panel=own[leading.name].panel) for name, each in own.items()}

        described = [(op.name, *map(shape, (*tensors_of(op), *op.results))) for op in kernel.ops]
        key = hashlib.sha256(repr(described).encode()).hexdigest()[:16]
        return Variants(key, [{op: schedules(op, variant) for op in ops} for variant in range(VARIANTS)])

    @property
    def names(self) -> list[str]:
        def spelled(each: Schedule) -> str:
            return f"{each.rows}x{each.vectors}/{each.block}"

        return [" ".join(spelled(s) for by_unit in each.values() for s in by_unit.values()) for each in self.schedules]

    def quickest(self, times: Mapping[str, Mapping[str, float]]) -> int:
        ratios = [1 / MARGIN, *(times.get(self.key, {}).get(name, math.inf) for name in self.names[1:])]
        return ratios.index(min(ratios))


def units_of(module: ModuleOp, options: Options) -> list[VectorUnit]:
    """Those of the target that the module has kernels for."""
    units = units_for(options.target)
    ops = [op for kernel in all_ops(module) if isinstance(kernel, gen.Fused) for op in kernel.ops]
    is_in_half = has_half_arithmetic(options.target) and any(IN_HALF in op.attributes for op in ops)
    has_integers = any(isinstance(op, INTEGER_LAYERS) for op in ops)
    return [*units, *[NEON_FP16] * is_in_half, *(with_dot_products(options.target) if has_integers else ())]


def dot_kind(op: Operation, unit: VectorUnit) -> str:
    """Of the `gen.dot` that an integer layer is written in. Two products with 7 bits or fewer fit a half."""
    assert isinstance(op, INTEGER_LAYERS)
    return "into_halves" if unit.dot == "halves" and op.bits < 8 else unit.dot


def vectors_in_register(op: Operation, unit: VectorUnit) -> int:
    return 2 if unit.has_half_arithmetic and IN_HALF in op.attributes else 1


def widens_ahead(op: Operation, unit: VectorUnit) -> bool:
    """Whether a panel of 16-bit weights is widened once for a block of rows, and not by each tile.

    On Arm each conversion takes the place of a multiplication.
    """
    return unit.multiplies_by_lane and _widens(op, unit) and bounds(Product.of(op).rows)[0] >= MANY_ROWS


def _widens(op: Operation, unit: VectorUnit) -> bool:
    is_direct = isinstance(op, WEIGHTED) and WINOGRAD not in op.attributes and vectors_in_register(op, unit) == 1
    return is_direct and dtype(as_stored(op.operands[1])) in HALVES


def assign(module: ModuleOp, choose: Callable[[Variants], int]) -> None:
    """Weights with several readers are packed one way for all.

    Those are often the steps of a recurrent layer. They read to and fro, so that each starts with what is in the cache.
    """
    units = units_of(module, options_of(module))
    chosen: dict[Operation, dict[str, Schedule]] = {}
    readers: defaultdict[Blob, list[Operation]] = defaultdict(list)
    for kernel in [op for op in all_ops(module) if isinstance(op, gen.Fused)]:
        variants = Variants.of(kernel, units)
        for op, by_unit in variants.schedules[choose(variants)].items():
            chosen[op] = by_unit
            if blob := _weight_of(op, kernel):
                readers[blob].append(op)
    for ops in readers.values():
        first, *others = {each.panel for op in ops for each in chosen[op].values()}
        for turn, op in enumerate(ops):
            changes = {"panel": LINE if others else first, "backwards": turn % 2 == 1}
            chosen[op] = {name: replace(each, **changes) for name, each in chosen[op].items()}
    for op, by_unit in chosen.items():
        op.attributes[SCHEDULE] = RecordAttr.of({name: asdict(each) for name, each in by_unit.items()})


def _weight_of(op: Operation, kernel: gen.Fused) -> Blob | None:
    return blob_of(kernel.outside(as_stored(op.operands[1]))) if isinstance(op, WEIGHTED) else None


def _schedule(
    op: Operation, unit: VectorUnit, is_family: bool, is_chain: bool, variant: int, tallest: int = _TALLEST
) -> Schedule:
    place, scale = _VARIANTS[variant]
    if isinstance(op, WINDOWS):
        return _of_window(op, unit, LINE if is_family else unit.lanes)
    p = Product.of(op)
    rows, depth, columns = p.rows, largest(p.depth), largest(p.columns)
    points = 1
    if isinstance(op, xnnpack.Conv2d) and WINOGRAD in op.attributes:
        down, across = WinogradAxis.of(op)
        rows, points = p.row_axes[0] * down.tiles * across.tiles, down.points * across.points
    elif is_chain and isinstance(op, CONVOLUTIONS):
        rows = p.row_axes[-1]
    is_strided = isinstance(op, CONVOLUTIONS) and not op.is_pointwise and WINOGRAD not in op.attributes
    tallest = min(tallest, _ROW_POINTERS) if is_strided or not isinstance(rows, int) else tallest
    # Rows that lie a multiple of a page apart compete for one set of the first-level cache.
    tallest = min(tallest, _SPARE_WAYS * _PAGE // math.gcd(largest(p.depth_axes[-1]), _PAGE))
    if unit.multiplies_by_lane and _widens(op, unit) and not widens_ahead(op, unit):
        unit = replace(unit, registers=unit.registers - 2)  # for weights that are yet to be widened
    size = 4
    if isinstance(op, INTEGER_LAYERS):
        size, tallest = 2 if dot_kind(op, unit) == "halves" else 1, _ROW_POINTERS
        if op.scale_groups > 1 and unit.dot == "unsigned_bytes":  # each sum has a total beside it
            unit = replace(unit, registers=unit.registers // 2 + 3 * (largest(rows) < MANY_ROWS))
        unit = replace(unit, registers=unit.registers - _spare_for_integers(op, unit, largest(rows)))
    packed = vectors_in_register(op, unit)
    ranked = _tiles(rows, -(-columns // (packed * unit.lanes)), unit, min(tallest, largest(rows)))
    if isinstance(op, INTEGER_LAYERS) and unit.multiplies_by_lane and largest(rows) >= MANY_ROWS:
        # Weights are loaded in pairs, and matrices take rows in pairs.
        in_pairs = [(4, 3 if op.scale_groups > 1 else 6)] if unit.multiplies_matrices else []
        ranked = in_pairs or [tile for tile in ranked if tile[1] <= 4]
    height, width = ranked[min(place, len(ranked) - 1)]
    vectors = width * packed
    tiles = -(-largest(rows) // height)
    if WINOGRAD in op.attributes:
        most = max(_WINOGRAD_TILES, unit.cache_bytes // (points * 4 * largest(p.depth_axes[-1]))) // height
    elif is_chain:
        most = max(unit.cache_bytes // (2 * 4 * max(depth, columns) * height), _FEWEST_TILES)
    else:
        # Weights that do not stay in the cache are read again for each block, which many rows must repay.
        fewest = 4 * LINE if size * depth * columns > unit.cache_bytes else 1
        row_bytes = size * depth if fewest > 1 else 2 * (size * depth + 4 * columns)
        most = max(unit.cache_bytes // row_bytes, fewest) // height
    block = math.ceil(tiles / math.ceil(tiles / max(int(most * scale), 1)))
    by_columns = largest(rows) < columns and not isinstance(op, aten.Matmul)
    panel = LINE if is_family else vectors * unit.lanes
    return Schedule(height, vectors, panel, block, "columns" if by_columns else "rows")


def _spare_for_integers(op: gen.IntegerLinear | gen.IntegerConv2d, unit: VectorUnit, rows: int) -> int:
    """Registers for a product on its way to the sum, and for weights that each tile unpacks."""
    is_packed = op.bits == 4 or dot_kind(op, unit) == "halves"
    for_ones = dot_kind(op, unit) == "into_halves" and op.bits == 7
    return unit.dot_registers + for_ones + (3 if is_packed and rows < MANY_ROWS else 0)


@lru_cache(maxsize=1024)
def _tiles(rows: Position, vectors: int, unit: VectorUnit, tallest: int) -> list[tuple[int, int]]:
    """The best of each width, by the cycles for a step of the depth over the whole result."""

    def fits(height: int, width: int) -> bool:
        spare = height + 2 if unit.multiplies_by_lane else (width if height > 1 else 0) + 1
        return height * width + spare <= unit.registers

    def cycles(height: int, width: int) -> float:
        sums = height * width
        loads = height / unit.lanes + width / 2 if unit.multiplies_by_lane else height + width
        from_afar = 0 if unit.multiplies_by_lane else width  # a panel seldom fits the first-level cache
        return max(sums, _BUSY_SUMS, loads) + 0.15 * (loads + 2 * from_afar + 2) if sums else 0

    def total(tile: tuple[int, int]) -> float:
        height, width = tile
        count = math.ceil(largest(rows) / height)
        short, taller = divmod(rows, count) if isinstance(rows, int) else (height, 0)
        heights = ((short + 1, taller), (short, count - taller))
        return sum(n * (vectors // width * cycles(h, width) + cycles(h, vectors % width)) for h, n in heights)

    tiles = [(h, w) for w in range(1, min(vectors, 8) + 1) for h in range(1, max(tallest, 1) + 1) if fits(h, w)]
    by_width = (min(alike, key=total) for _, alike in itertools.groupby(tiles, lambda tile: tile[1]))
    return sorted(by_width, key=total)


def _of_window(
    op: xnnpack.DepthwiseConv2d | xnnpack.MaxPool2d | xnnpack.AvgPool2d, unit: VectorUnit, panel: int
) -> Schedule:
    """A row of taps stays in registers beside the sums."""
    taps = op.kernel[1] if isinstance(op, xnnpack.DepthwiseConv2d) else 1
    width, most = largest(extents(op.result)[2]), min(max(unit.registers - taps - 2, 4), _TALLEST)
    return Schedule(math.ceil(width / math.ceil(width / most)), 1, panel)
