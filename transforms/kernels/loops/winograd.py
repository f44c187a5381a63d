"""A convolution by Winograd's minimal filtering at six points along each axis, such as F(4x4, 3x3) or F(2, 5).

A block of tiles is transformed, multiplied at each point and transformed back while it is in the cache. The filter is
transformed as it is read: that is no slower than reading a larger one, and keeps the plain filter at hand. The
transforms would spread an infinity over a tile, so a tile whose results are not ordinary is summed directly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ....dialects import xnnpack
from ....dialects.prim.checks import ORDINARY
from ..indices import Coordinates, Position, ceil_div, largest, maximum, minimum, product, unflattened
from ..kinds import Stage
from ..movement import extents
from ..products import WinogradAxis
from ..vectors import Vector
from .expressions import Tensors
from .folds import ANY
from .memory import Buffer, Lanes, load, load_for_all, prefetch, store, vectors_along
from .products import blocks
from .tiles import UNROLLED, Location, RowTiles, column_tiles, multiply

_P, _Q = 0.75, 1.5
"""The points are 0, ±P, ±Q and infinity. The textbook's ±1 and ±2 make the largest error four times as large."""
_FILTER_VECTORS = 36 * 64
"""For each vector of a tile's columns, so many of the transformed filter are kept at a time."""
_LINE = 16
Transform = Callable[[Sequence[Vector]], Sequence[Vector]]


def _of_inputs(d: Sequence[Vector]) -> list[Vector]:
    def at_an_end(x: Sequence[Vector]) -> Vector:
        return x[0].fma((_P * _Q) ** 2, x[1].fma(-(_P**2 + _Q**2), x[2]))

    def pair(point: float, other: float) -> list[Vector]:
        even, odd = d[2].fma(-(other**2), d[4]), d[1].fma(-(other**2), d[3])
        return [odd.fma(point, even), (-odd).fma(point, even)]

    return [at_an_end(d[0::2]), *pair(_P, _Q), *pair(_Q, _P), at_an_end(d[1::2])]


def _of_taps(g: Sequence[Vector]) -> list[Vector]:
    """The filter as a polynomial, at each point."""

    def polynomial(terms: Sequence[Vector], x: float) -> Vector:
        return polynomial(terms[1:], x).fma(x, terms[0]) if terms[1:] else terms[0]

    def pair(point: float) -> list[Vector]:
        even, odd = polynomial(g[0::2], point**2), polynomial(g[1::2], point**2)
        return [odd.fma(point, even), (-odd).fma(point, even)]

    return [g[0], *pair(_P), *pair(_Q), g[-1]]


def _of_products(count: int, m: Sequence[Vector]) -> list[Vector]:
    """Output i is the sum of pointⁱ · product, each over the point's distances from the others."""
    near, far = (m[1] + m[2], m[1] - m[2]), (m[3] + m[4], m[3] - m[4])
    of_near, of_far = 1 / (2 * _P**2 * (_P**2 - _Q**2)), 1 / (2 * _Q**2 * (_Q**2 - _P**2))
    outputs = []
    for i, end in enumerate((m[0] * (1 / (_P * _Q) ** 2), *[None] * (count - 2), m[5])):
        rest = far[i % 2] * (of_far * _Q**i) if end is None else far[i % 2].fma(of_far * _Q**i, end)
        outputs.append(near[i % 2].fma(of_near * _P**i, rest))
    return outputs


class WinogradLoops:
    def __init__(self, t: Tensors, stage: Stage, into: Buffer):
        op = stage.root
        assert isinstance(op, xnnpack.Conv2d)
        self.t, self.code, self.stage, self.into, self.op = t, t.code, stage, into, op
        self.schedule, self.filter, self.packing = t.schedule(op), t.weights[op], t.weights[op].packing
        self.inputs, self.outputs = op.group_input_channels, op.group_output_channels
        self.axes = self.down, self.across = WinogradAxis.of(op)
        self.points, self.taps = self.down.points * self.across.points, math.prod(op.kernel)
        self.grid = extents(op.result)[0], self.down.tiles, self.across.tiles
        self.tiles = RowTiles(product(self.grid), self.schedule.rows)
        lanes, rows = self.code.lanes, min(self.schedule.block, largest(self.tiles.count)) * self.schedule.rows
        self.width = self.schedule.vectors * lanes
        sizes = range(_LINE, _FILTER_VECTORS // self.points + 1)
        self.chunk = max((size for size in sizes if self.inputs % size == 0), default=self.inputs)
        self.image_points = self._planes("image_points", rows, -(-self.inputs // lanes) * lanes)
        self.filter_points = self._planes("filter_points", self.chunk, self.width)
        self.products = self._planes("products", rows, self.width)
        self.square = self.code.scratch("square", self.points * lanes)

    def _planes(self, name: str, rows: int, columns: int) -> Callable[[Position, Position, Position], Location]:
        """A matrix for each point. They are an odd number of cache lines apart, and so in different sets."""
        plane = (-(-rows * columns // _LINE) | 1) * _LINE
        memory = self.code.scratch(name, self.points * plane)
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
        self, transforms: Sequence[Transform], size: Sequence[int], read: Callable[[int, int], Vector]
    ) -> Iterator[Vector]:
        """Down the columns of a square, and then along its rows. An axis with one tap stays as it is."""
        down, across = (each if axis.taps > 1 else list for each, axis in zip(transforms, self.axes))
        columns = [down([read(y, x) for y in range(size[0])]) for x in range(size[1])]
        for row in zip(*columns):
            yield from across(row)

    def _inputs_along(self, axis: WinogradAxis, tile: Position) -> Iterator[tuple[Position, Vector | None]]:
        """A place in the padding is read from the nearest one in the image, and has a factor of zero."""
        for at in range(axis.points):
            offset = at * axis.dilation - axis.before
            place, inside = axis.first(tile) + offset, 1
            if offset < 0:
                inside = minimum(maximum(place + 1, 0), 1)
            if largest(axis.first(axis.tiles - 1) + offset - axis.size) >= 0:
                inside, place = inside * minimum(maximum(axis.size - place, 0), 1), minimum(place, axis.size - 1)
            yield maximum(place, 0) if offset < 0 else place, None if inside == 1 else self.code.splat(inside)

    def _transform_image(self, tile: Coordinates, row: Position) -> None:
        rows, columns = (list(self._inputs_along(axis, at)) for axis, at in zip(self.axes, tile[1:]))

        def read(channel: Position, lanes: Lanes, y: int, x: int) -> Vector:
            value = self.t.read(self.op.input, (tile[0], rows[y][0], columns[x][0], channel), lanes)
            for factor in filter(None, (rows[y][1], columns[x][1])):
                value = value * factor
            return value

        for channel, lanes in vectors_along(self.code, self.inputs):
            points = self._both_ways([_of_inputs] * 2, (len(rows), len(columns)), partial(read, channel, lanes))
            for point, value in enumerate(points):
                store(self.code, *self.image_points(point, row, lanes.of(channel, 0)), value)

    def _multiply(self, starts: list[Position], first: Position, end: Position, origin: Position) -> None:
        code, offsets = self.code, range(0, len(starts) * self.code.lanes, self.code.lanes)
        chunks = self.inputs // self.chunk
        for point in code.loop("point", 0, self.points if chunks > 1 else 0):
            for row in code.loop("tile", 0, self.tiles.end(end) - origin):
                for offset in offsets:
                    store(code, *self.products(point, row, offset), code.splat(0))
        for chunk in code.loop("chunk", 0, chunks):
            for channel in code.loop("channel", 0, self.chunk):
                for start, offset in zip(starts, offsets):
                    tap = partial(self._tap, chunk * self.chunk + channel, start)
                    for point, value in enumerate(self._both_ways([_of_taps] * 2, self.op.kernel, tap)):
                        store(code, *self.filter_points(point, channel, offset), value)
            for point in code.loop("point", 0, self.points):
                for _, rows in self.tiles.each(code, first, end):
                    places = [self.products(point, row - origin, offset) for row in rows for offset in offsets]
                    sums = [load(code, *each) if chunks > 1 else code.splat(0) for each in places]
                    self._tile(sums, point, [row - origin for row in rows], chunk, starts)
                    for place, total in zip(places, sums):
                        store(code, *place, total)

    def _tap(self, channel: Position, start: Position, y: Position, x: Position) -> Vector:
        return self.filter.load(self.code, 0, channel * self.taps + y * self.across.taps + x, start)

    def _tile(
        self, sums: list[Vector], point: Position, rows: list[Position], chunk: Position, starts: list[Position]
    ) -> None:
        def left(at: Coordinates) -> list[Location]:
            return [self.image_points(point, row, chunk * self.chunk + at[0]) for row in rows]

        def right(channel: Position) -> Iterator[Vector]:
            offsets = range(0, len(starts) * self.code.lanes, self.code.lanes)
            return (load(self.code, *self.filter_points(point, channel, offset)) for offset in offsets)

        def ask_ahead(channel: Position) -> None:
            """Each point fetches its share of the filter's next chunk."""
            for start in starts[:: max(self.packing.panel // self.code.lanes, 1)]:
                ahead = self.packing.address(0, (chunk + 1) * self.chunk * self.taps, start)
                share = -(-self.packing.panel * self.taps // self.points)
                for line in range(0, share * UNROLLED, self.packing.line):
                    prefetch(self.code, self.filter.memory, ahead + (point * self.chunk + channel) * share + line)

        multiply(self.code, sums, (self.chunk,), left, right, ask_ahead if self.packing.is_large else None)

    def _finish(self, tile: Coordinates, row: Position, offset: int, channel: Position, lanes: Lanes) -> None:
        code, start, down, across = self.code, lanes.of(channel, 0), self.down, self.across

        def at_point(y: int, x: int) -> Vector:
            return load(code, *self.products(y * across.points + x, row, offset))

        def pixels(is_unrolled: bool) -> Iterator[tuple[Coordinates, Position]]:
            """Those that lie in the result, each with its place in the square."""
            for y in code.loop("y", 0, down.outputs_in(tile[1]), down.outputs):
                count = across.outputs_in(tile[2])
                for x in (
                    range(count) if is_unrolled and isinstance(count, int) else code.loop("x", 0, count, across.outputs)
                ):
                    pixel = down.first(tile[1]) + y * down.dilation, across.first(tile[2]) + x * across.dilation
                    yield (tile[0], *pixel), (y * across.outputs + x) * code.lanes

        squares = [code.splat(0)] * 2
        transforms = [partial(_of_products, axis.outputs) for axis in self.axes]
        for at, value in enumerate(self._both_ways(transforms, (down.points, across.points), at_point)):
            squares[at % 2] = value.fma(value, squares[at % 2])
            store(code, self.square, at * code.lanes, value)
        is_extreme = ~(squares[0] + squares[1]).compare("lt", ORDINARY**2)
        with code.only_if(is_extreme.reduce(ANY.kind)):
            for pixel, place in pixels(is_unrolled=False):
                store(code, self.square, place, self._directly(pixel, start))
        bias = self.filter.bias(code, 0, start)
        for pixel, place in pixels(is_unrolled=True):
            self.t.finish(self.stage, self.into, (*pixel, channel), lanes, load(code, self.square, place) + bias)

    def _directly(self, pixel: Coordinates, start: Position) -> Vector:
        code, sums = self.code, [self.code.splat(0)]

        def taps(axis: WinogradAxis, output: Position) -> Iterator[tuple[Position, Position]]:
            corner = output - axis.before
            first, end = (ceil_div(maximum(edge - corner, 0), axis.dilation) for edge in (0, axis.size))
            for tap in code.loop("tap", first, minimum(end, axis.taps), axis.taps, sums):
                yield tap, corner + tap * axis.dilation

        for tap_y, y in taps(self.down, pixel[1]):
            for tap_x, x in taps(self.across, pixel[2]):
                for channel in code.loop("channel", 0, self.inputs, carried=sums):
                    factor = load_for_all(code, *self.t.location(self.op.input, (pixel[0], y, x, channel)))
                    sums[0] = factor.fma(self._tap(channel, start, tap_y, tap_x), sums[0])
        return sums[0]
