"""How each kernel's loops are tiled, from a CPU's registers and caches. A schedule that is there already stays."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import asdict, dataclass, fields, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...base.errors import CompileError
from ...dialects import aten, gen, xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.gen.kernels import SCHEDULE
from ...dialects.prim.constant import blob_of
from ...dialects.prim.records import RecordAttr
from ...ir.liveness import all_ops
from ...ir.locations import Origin
from ...targets.vector_units import VectorUnit, units_for
from ..rewrite import CompilerPass, Options
from .indices import Position, largest
from .kinds import HELD, PRODUCTS, WINDOWS, WINOGRAD
from .movement import extents
from .products import Product, WinogradAxis
from .weights import as_stored

_LINE = 16
"""The f32 in a cache line. A family's weights lie in panels so wide, which suits each of its members."""
_PAGE, _SPARE_WAYS = 1024, 6
_MOST_IN_TILE = 32
_TALLEST, _ROW_POINTERS = 14, 8
"""Rows that are no fixed distance apart each take one of x86's few integer registers."""
_BUSY_SUMS = 8
"""Two multipliers with a latency of four cycles need so many independent sums."""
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
        if found.rows * found.vectors > _MOST_IN_TILE or found.panel > _MOST_IN_TILE * _LINE:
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
        units = units_for(options.target)
        readings: Counter[Blob] = Counter()
        for kernel in [op for op in all_ops(module) if isinstance(op, gen.Fused)]:
            is_chain = any(HELD in op.attributes for op in kernel.ops)
            for op in kernel.ops:
                if isinstance(op, PRODUCTS + WINDOWS) and SCHEDULE not in op.attributes:
                    backwards = _is_second_reading(op, kernel, readings)
                    chosen = {unit.name: _schedule(op, unit, len(units) > 1, is_chain) for unit in units}
                    entries = {name: asdict(replace(each, backwards=backwards)) for name, each in chosen.items()}
                    op.attributes[SCHEDULE] = RecordAttr.of(entries)


def _is_second_reading(op: Operation, kernel: gen.Fused, readings: Counter[Blob]) -> bool:
    """The steps of a recurrent layer read its weights to and fro, so that each starts with what is in the cache."""
    weight = isinstance(op, aten.Linear) and blob_of(kernel.outside(as_stored(op.weight)))
    readings.update([weight] if weight else [])
    return bool(weight) and readings[weight] % 2 == 0


def _schedule(op: Operation, unit: VectorUnit, is_family: bool, is_chain: bool) -> Schedule:
    if isinstance(op, WINDOWS):
        return _of_window(op, unit, _LINE if is_family else unit.lanes)
    p = Product.of(op)
    rows, depth, columns = p.rows, largest(p.depth), largest(p.columns)
    points = 1
    if isinstance(op, xnnpack.Conv2d) and WINOGRAD in op.attributes:
        down, across = WinogradAxis.of(op)
        rows, points = p.row_axes[0] * down.tiles * across.tiles, down.points * across.points
    elif is_chain and isinstance(op, xnnpack.Conv2d):
        rows = p.row_axes[-1]
    is_strided = isinstance(op, xnnpack.Conv2d) and not op.is_pointwise and WINOGRAD not in op.attributes
    tallest = _ROW_POINTERS if is_strided or not isinstance(rows, int) else _TALLEST
    # Rows that lie a multiple of a page apart compete for one set of the first-level cache.
    tallest = min(tallest, _SPARE_WAYS * _PAGE // math.gcd(largest(p.depth_axes[-1]), _PAGE))
    height, vectors = _tile(rows, -(-columns // unit.lanes), unit, min(tallest, largest(rows)))
    tiles = -(-largest(rows) // height)
    if WINOGRAD in op.attributes:
        most = max(_WINOGRAD_TILES, unit.cache_bytes // (points * 4 * largest(p.depth_axes[-1]))) // height
    elif is_chain:
        most = max(unit.cache_bytes // (2 * 4 * max(depth, columns) * height), _FEWEST_TILES)
    else:
        # Weights that do not stay in the cache are read again for each block, which many rows must repay.
        fewest = 4 * _LINE if 4 * depth * columns > unit.cache_bytes else 1
        row_bytes = 4 * (depth if fewest > 1 else 2 * (depth + columns))
        most = max(unit.cache_bytes // row_bytes, fewest) // height
    block = math.ceil(tiles / math.ceil(tiles / max(most, 1)))
    by_columns = largest(rows) < columns and not isinstance(op, aten.Matmul)
    panel = _LINE if is_family else vectors * unit.lanes
    return Schedule(height, vectors, panel, block, "columns" if by_columns else "rows")


def _tile(rows: Position, vectors: int, unit: VectorUnit, tallest: int) -> tuple[int, int]:
    """The one with the fewest cycles for a step of the depth, over the whole result."""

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
    return min(tiles, key=total)


def _of_window(
    op: xnnpack.DepthwiseConv2d | xnnpack.MaxPool2d | xnnpack.AvgPool2d, unit: VectorUnit, panel: int
) -> Schedule:
    """A row of taps stays in registers beside the sums."""
    taps = op.kernel[1] if isinstance(op, xnnpack.DepthwiseConv2d) else 1
    width, most = largest(extents(op.result)[2]), min(max(unit.registers - taps - 2, 4), _TALLEST)
    return Schedule(math.ceil(width / math.ceil(width / most)), 1, panel)
