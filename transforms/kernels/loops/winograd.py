"""A 3x3 convolution as Winograd's F(4x4, 3x3), which takes a quarter of the multiplications.

A block of tiles is transformed, multiplied at each of 36 points and transformed back while it is in the cache. The
filter is transformed as it is read: that is no slower than reading four times its size, and keeps the plain filter at
hand. The transforms would spread an infinity over a tile, so a tile whose results are not ordinary is summed directly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ....dialects import xnnpack
from ....dialects.prim.checks import ORDINARY
from ..indices import Coordinates, Position, ceil_div, largest, maximum, minimum, product, unflattened
from ..kinds import Stage
from ..movement import extents
from ..vectors import Vector
from .expressions import Tensors
from .folds import ANY
from .memory import Buffer, Lanes, load, load_for_all, prefetch, store, vectors_along
from .products import blocks
from .tiles import Location, RowTiles, column_tiles, multiply

_P, _Q = 0.75, 1.5
"""The points are 0, ±P, ±Q and infinity. The textbook's ±1 and ±2 make the largest error four times as large."""
_OUTPUTS, _SIDE, _POINTS = 4, 6, 36
_MOST_CHANNELS = 64
"""The filter is transformed for so many input channels at a time."""
_LINE = 16


def _of_inputs(d: Sequence[Vector]) -> list[Vector]:
    def at_an_end(x: Sequence[Vector]) -> Vector:
        return x[0].fma((_P * _Q) ** 2, x[1].fma(-(_P**2 + _Q**2), x[2]))

    def pair(point: float, other: float) -> list[Vector]:
        even, odd = d[2].fma(-(other**2), d[4]), d[1].fma(-(other**2), d[3])
        return [odd.fma(point, even), (-odd).fma(point, even)]

    return [at_an_end(d[0::2]), *pair(_P, _Q), *pair(_Q, _P), at_an_end(d[1::2])]


def _of_taps(g: Sequence[Vector]) -> list[Vector]:
    """The filter as a polynomial, at each point."""

    def pair(point: float) -> list[Vector]:
        even = g[2].fma(point**2, g[0])
        return [g[1].fma(point, even), (-g[1]).fma(point, even)]

    return [g[0], *pair(_P), *pair(_Q), g[2]]


def _of_products(m: Sequence[Vector]) -> list[Vector]:
    """Output i is the sum of pointⁱ · product, each over the point's distances from the others."""
    near, far = (m[1] + m[2], m[1] - m[2]), (m[3] + m[4], m[3] - m[4])
    of_near, of_far = 1 / (2 * _P**2 * (_P**2 - _Q**2)), 1 / (2 * _Q**2 * (_Q**2 - _P**2))
    outputs = []
    for i, end in enumerate((m[0] * (1 / (_P * _Q) ** 2), None, None, m[5])):
        rest = far[i % 2] * (of_far * _Q**i) if end is None else far[i % 2].fma(of_far * _Q**i, end)
        outputs.append(near[i % 2].fma(of_near * _P**i, rest))
    return outputs


class WinogradLoops:
    def __init__(self, t: Tensors, stage: Stage, into: Buffer):
        assert isinstance(op := stage.root, xnnpack.Conv2d)
        self.t, self.code, self.stage, self.into, self.op = t, t.code, stage, into, op
        self.schedule, (self.filter, self.packing) = t.schedule(op), t.weights[op]
        self.inputs, self.outputs = op.group_input_channels, op.group_output_channels
        images, height, width, _ = extents(op.result)
        self.grid = images, ceil_div(height, _OUTPUTS), ceil_div(width, _OUTPUTS)
        self.tiles = RowTiles(product(self.grid), self.schedule.rows)
        lanes, rows = self.code.lanes, min(self.schedule.block, largest(self.tiles.count)) * self.schedule.rows
        self.width = self.schedule.vectors * lanes
        self.chunk = max(size for size in range(1, _MOST_CHANNELS + 1) if self.inputs % size == 0)
        self.chunk = self.chunk if self.chunk >= _LINE else self.inputs
        self.image_points = self._planes("image_points", rows, -(-self.inputs // lanes) * lanes)
        self.filter_points = self._planes("filter_points", self.chunk, self.width)
        self.products = self._planes("products", rows, self.width)
        self.square = self.code.scratch("square", _POINTS * lanes)

    def _planes(self, name: str, rows: int, columns: int) -> Callable[[Position, Position, Position], Location]:
        """A matrix for each point. They are an odd number of cache lines apart, and so in different sets."""
        plane = (-(-rows * columns // _LINE) | 1) * _LINE
        memory = self.code.scratch(name, _POINTS * plane)
        return lambda point, row, column: (memory, point * plane + row * columns + column)

    def whole(self) -> None:
        code, tiles, panels = self.code, self.tiles, ceil_div(self.outputs, self.width)
        by_columns = self.schedule.split == "columns"
        own_tiles = (0, tiles.count) if by_columns else code.share(tiles.count)
        own_panels = code.share(panels) if by_columns else (0, panels)
        for first, end in blocks(self.t, *own_tiles, self.schedule.block):
            origin = tiles.start(first)
            for tile in code.loop("tile", origin, tiles.end(end), tiles.extent):
                self._transform_image(unflattened(tile, self.grid), tile - origin)
            for starts, columns in column_tiles(code, self.outputs, self.schedule.vectors, *own_panels):
                self._multiply(starts, first, end, origin)
                for tile in code.loop("tile", origin, tiles.end(end), tiles.extent):
                    for at, (channel, lanes) in enumerate(columns):
                        self._finish(unflattened(tile, self.grid), tile - origin, at * code.lanes, channel, lanes)

    def _both_ways(
        self,
        transform: Callable[[Sequence[Vector]], list[Vector]],
        size: int,
        read: Callable[[int, int], Vector],
        write: Callable[[int, int, Vector], None],
    ) -> None:
        """Down the columns of a square, and then along its rows."""
        columns = [transform([read(y, x) for y in range(size)]) for x in range(size)]
        for y, row in enumerate(zip(*columns)):
            for x, value in enumerate(transform(row)):
                write(y, x, value)

    def _transform_image(self, tile: Coordinates, row: Position) -> None:
        """A pixel of the padding is read from the nearest one of the image, and multiplied by zero."""
        code, before = self.code, (self.op.padding[0], self.op.padding[3])
        places: list[list[Position]] = [[], []]
        factors: list[list[Vector | None]] = [[], []]
        for dim, size in enumerate(extents(self.op.input)[1:3]):
            for at in range(_SIDE):
                wanted = tile[dim + 1] * _OUTPUTS + at - before[dim]
                may_be_before = at < before[dim]
                may_be_after = largest((self.grid[dim + 1] - 1) * _OUTPUTS + at - before[dim] - size) >= 0
                inside = minimum(maximum(wanted + 1, 0), 1) if may_be_before else 1
                inside = inside * minimum(maximum(size - wanted, 0), 1) if may_be_after else inside
                wanted = maximum(wanted, 0) if may_be_before else wanted
                places[dim].append(minimum(wanted, size - 1) if may_be_after else wanted)
                factors[dim].append(None if inside == 1 else code.splat(inside))

        for channel, lanes in vectors_along(code, self.inputs):

            def read(y: int, x: int, channel: Position = channel, lanes: Lanes = lanes) -> Vector:
                value = self.t.read(self.op.input, (tile[0], places[0][y], places[1][x], channel), lanes)
                for factor in filter(None, (factors[0][y], factors[1][x])):
                    value = value * factor
                return value

            def write(y: int, x: int, value: Vector, start: Position = lanes.of(channel, 0)) -> None:
                store(code, *self.image_points(y * _SIDE + x, row, start), value)

            self._both_ways(_of_inputs, _SIDE, read, write)

    def _multiply(self, starts: list[Position], first: Position, end: Position, origin: Position) -> None:
        code, offsets = self.code, range(0, len(starts) * self.code.lanes, self.code.lanes)
        chunks = self.inputs // self.chunk
        if chunks > 1:
            for point in code.loop("point", 0, _POINTS):
                for row in code.loop("tile", 0, self.tiles.end(end) - origin):
                    for offset in offsets:
                        store(code, *self.products(point, row, offset), code.splat(0))
        for chunk in code.loop("chunk", 0, chunks):
            for channel in code.loop("channel", 0, self.chunk):
                for start, offset in zip(starts, offsets):
                    self._transform_filter(chunk * self.chunk + channel, start, channel, offset)
            for point in code.loop("point", 0, _POINTS):
                for _, rows in self.tiles.each(code, first, end):
                    places = [self.products(point, row - origin, offset) for row in rows for offset in offsets]
                    sums = [load(code, *each) if chunks > 1 else code.splat(0) for each in places]
                    self._tile(sums, point, [row - origin for row in rows], chunk, starts, offsets)
                    for place, total in zip(places, sums):
                        store(code, *place, total)

    def _transform_filter(self, channel: Position, start: Position, row: Position, offset: int) -> None:
        self._both_ways(
            _of_taps,
            3,
            lambda y, x: load(self.code, self.filter, self.packing.address(0, channel * 9 + y * 3 + x, start)),
            lambda y, x, value: store(self.code, *self.filter_points(y * _SIDE + x, row, offset), value),
        )

    def _tile(
        self,
        sums: list[Vector],
        point: Position,
        rows: list[Position],
        chunk: Position,
        starts: list[Position],
        offsets: range,
    ) -> None:
        def ask_ahead(step: Position) -> None:
            """Each point fetches a 36th of the filter's next chunk."""
            ahead = self.packing.address(0, (chunk + 1) * self.chunk * 9, starts[0])
            for line in range(0, self.width, _LINE):
                prefetch(self.code, self.filter, ahead + (point * self.chunk + step) * (self.width // 4) + line)

        multiply(
            self.code,
            sums,
            (self.chunk,),
            lambda at: [self.image_points(point, row, chunk * self.chunk + at[0]) for row in rows],
            lambda at: [self.filter_points(point, at, offset) for offset in offsets],
            ask_ahead,
        )

    def _finish(self, tile: Coordinates, row: Position, offset: int, channel: Position, lanes: Lanes) -> None:
        code, start = self.code, lanes.of(channel, 0)
        corner = tile[1] * _OUTPUTS, tile[2] * _OUTPUTS
        height, width = (minimum(size - at, _OUTPUTS) for size, at in zip(extents(self.op.result)[1:3], corner))
        squares = [code.splat(0)] * _OUTPUTS

        def write(y: int, x: int, value: Vector) -> None:
            squares[x] = value.fma(value, squares[x])
            store(code, self.square, (y * _OUTPUTS + x) * code.lanes, value)

        self._both_ways(_of_products, _SIDE, lambda y, x: load(code, *self.products(y * _SIDE + x, row, offset)), write)
        is_extreme = ~(squares[0] + squares[1] + (squares[2] + squares[3])).compare("lt", ORDINARY**2)
        with code.only_if(is_extreme.reduce(ANY.kind)):
            for y in code.loop("y", 0, height, _OUTPUTS):
                for x in code.loop("x", 0, width, _OUTPUTS):
                    total = self._directly((tile[0], corner[0] + y, corner[1] + x), start)
                    store(code, self.square, (y * _OUTPUTS + x) * code.lanes, total)
        bias = load(code, self.filter, self.packing.address(0, -1, start))
        for y in code.loop("y", 0, height, _OUTPUTS):
            is_even = largest(extents(self.op.result)[2]) % _OUTPUTS == 0
            for x in range(_OUTPUTS) if is_even else code.loop("x", 0, width, _OUTPUTS):
                total = load(code, self.square, (y * _OUTPUTS + x) * code.lanes) + bias
                self.t.finish(self.stage, self.into, (tile[0], corner[0] + y, corner[1] + x, channel), lanes, total)

    def _directly(self, pixel: Coordinates, start: Position) -> Vector:
        code, (height, width) = self.code, extents(self.op.input)[1:3]
        top, left = pixel[1] - self.op.padding[0], pixel[2] - self.op.padding[3]
        sums = [code.splat(0)]
        for y in code.loop("y", maximum(top, 0), minimum(top + 3, height), height, sums):
            for x in code.loop("x", maximum(left, 0), minimum(left + 3, width), width, sums):
                for channel in code.loop("channel", 0, self.inputs, carried=sums):
                    tap = self.packing.address(0, channel * 9 + (y - top) * 3 + x - left, start)
                    factor = load_for_all(code, *self.t.location(self.op.input, (pixel[0], y, x, channel)))
                    sums[0] = factor.fma(load(code, self.filter, tap), sums[0])
        return sums[0]
