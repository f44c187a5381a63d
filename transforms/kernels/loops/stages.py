"""A kernel's loops: which stages it has, and where the rows that pass between them lie."""

from __future__ import annotations

from functools import partial

from ....dialects import aten, gen
from ....dialects.types import Value, axis, dtype, rank
from ...analysis.axes import padding_by_axis
from .. import kinds
from ..indices import Coordinates, Position, flattened, largest, maximum, minimum, of_size
from ..kinds import WINOGRAD, Stage
from ..movement import extents, replaced
from ..products import Product
from . import maps, softmax, thin
from .expressions import Tensors, number
from .integers import hadamard
from .integers import products as integers
from .memory import Buffer
from .products import PanelLoops, ProductLoops, blocks
from .thin import ThinLoops
from .tiles import RowTiles
from .windows import WindowLoops
from .winograd import WinogradLoops


def compute(t: Tensors, x: Value, into: Buffer) -> None:
    """This worker's share of a tensor."""
    op, stage = x.owner, Stage.of(x)
    if isinstance(op, aten.Cat):
        dim, start = axis(op.dim, rank(x)), 0
        for part in op.tensors:
            compute(t, part, into.shifted(dim, start))
            start += extents(part)[dim]
    elif isinstance(op, aten.ConstantPadNd):
        _pad(t, op, into)
    elif stage.root is None:
        maps.compute(t, x, into)
    elif stage.earlier:
        (_attention if isinstance(stage.root, aten.Matmul) else _image_rows)(t, stage, into)
    elif WINOGRAD in stage.root.attributes:
        WinogradLoops(t, stage, into).whole()
    elif kinds.HADAMARD in stage.root.attributes:
        hadamard.whole(t, stage, into)
    elif isinstance(stage.root, gen.IntegerLayer):
        integers.whole(t, stage, into)
    elif isinstance(stage.root, kinds.PRODUCTS):
        ProductLoops(t, stage, into).whole()
    elif isinstance(stage.root, kinds.WINDOWS):
        WindowLoops(t, stage, into).whole()
    elif isinstance(stage.root, kinds.SOFTMAXES):
        softmax.whole(t, stage, into)
    elif isinstance(stage.root, aten.Cumsum):
        maps.running_sums(t, stage, into)
    else:
        maps.reduce_columns(t, stage, into)


def _pad(t: Tensors, op: aten.ConstantPadNd, into: Buffer) -> None:
    """The margins of each axis in turn, round what is left of the result."""
    dims, fill = extents(op.result), number(op.argument("value"))
    for dim, (before, after) in sorted(padding_by_axis(op.pad, rank(op.input)).items()):
        size, start = extents(op.input)[dim], of_size(before)
        for first, length in ((0, start), (start + size, of_size(after))):
            if length != 0:
                maps.fill(t.code, replaced(dims, dim, length), into.shifted(dim, first), fill)
        dims, into = replaced(dims, dim, size), into.shifted(dim, start)
    compute(t, op.input, into)


def _attention(t: Tensors, stage: Stage, into: Buffer) -> None:
    """With a few queries, packing the keys and values would take longer than the products."""
    assert stage.earlier is not None and stage.earlier.earlier is not None
    queries = Product.of(stage.root).rows
    if not (thin.is_possible(t, stage) and thin.is_possible(t, stage.earlier.earlier)):
        return _attend(t, stage, into, is_thin=False)
    if largest(queries) <= thin.FEW_ROWS:
        return _attend(t, stage, into, is_thin=True)
    with t.code.only_if(t.code.less(queries, thin.FEW_ROWS + 1)):
        _attend(t, stage, into, is_thin=True)
    with t.code.only_if(t.code.less(thin.FEW_ROWS, queries)):
        _attend(t, stage, into, is_thin=False)


def _attend(t: Tensors, stage: Stage, into: Buffer, is_thin: bool) -> None:
    """For each head the keys and values are packed once. The scores of a block of queries never leave the cache."""
    code, middle = t.code, stage.earlier
    assert middle is not None and middle.earlier is not None
    first_row: list[Position] = [0]
    keys = extents(middle.output)[-1]
    row_length = (-(-largest(keys) // 16) | 1) * 16
    schedule = thin.schedule_of(t, middle.earlier) if is_thin else t.schedule(middle.earlier.root)
    most = schedule.block * schedule.rows
    scores = code.scratch("scores", most * row_length)

    def address(leading: Coordinates, at: Coordinates) -> Position:
        return (flattened(at[:-1], leading) - first_row[0]) * row_length + at[-1]

    for held in (middle.output, middle.earlier.output):
        t.buffers[held] = Buffer(scores, partial(address, extents(held)[:-1]))
    with_keys = (ThinLoops if is_thin else ProductLoops)(t, middle.earlier, t.buffers[middle.earlier.output])
    with_values = ThinLoops(t, stage, into) if is_thin else ProductLoops(t, stage, into, most)
    queries = with_keys.p.rows
    tiles = RowTiles(queries, schedule.rows)
    for head, start, stop in code.shared("head", with_keys.p.batch, tiles.count):
        with_keys.pack(head)
        with_values.pack(head)
        for first, end in blocks(t, start, stop, schedule.block):
            first_row[0] = head * queries + tiles.start(first)
            with_keys.block(head, 0, tiles, first, end)
            rows = first_row[0], head * queries + tiles.end(end)
            if isinstance(middle.root, aten._Softmax) and all(isinstance(op, aten.View) for op, _ in middle.path):
                with_values.factor_of_row = softmax.undivided_rows(t, middle, *rows, most)
            else:
                softmax.rows(t, middle, t.buffers[middle.output], *rows)
            with_values.block(head, 0, tiles, first, end)


def _image_rows(t: Tensors, stage: Stage, into: Buffer) -> None:
    """A window reads a ring of the last few rows of the convolution before it, and hands its row to the one after."""
    code = t.code
    middle = stage if isinstance(stage.root, kinds.WINDOWS) else stage.earlier
    assert middle is not None
    window = WindowLoops(t, middle, into if middle is stage else _ring(t, middle.output, 1))
    last = None if middle is stage else _convolution(t, stage, into)
    first = middle.earlier and _convolution(t, middle.earlier, _ring(t, middle.earlier.output, window.reach(0)))
    for image, top, bottom in code.shared("image", *window.outputs[:2]):
        for y in code.loop("y", top, bottom, window.outputs[1]):
            if first:
                start, height = window.start(0, y), window.size[0]
                made = minimum(y - top, 1) * (window.start(0, y - 1) + window.reach(0))
                missing = maximum(maximum(start, made), 0), minimum(start + window.reach(0), height)
                for row in code.loop("y", *missing, height):
                    _row_of_product(first, image, row)
            window.row(image, y)
            if last:
                _row_of_product(last, image, y)


def _convolution(t: Tensors, stage: Stage, into: Buffer) -> PanelLoops:
    if isinstance(stage.root, gen.IntegerLayer):
        return integers.IntegerLoops(t, stage, into, t.schedule(stage.root))
    return ProductLoops(t, stage, into)


def _ring(t: Tensors, image: Value, rows: int) -> Buffer:
    rows = 1 << (rows - 1).bit_length()
    width, channels = map(largest, extents(image)[2:])
    memory = t.code.scratch("ring" if rows > 1 else "line", rows * width * channels, dtype(image))
    t.buffers[image] = Buffer(memory, lambda at: (at[1] % rows * width + at[2]) * channels + at[3], dtype(image))
    return t.buffers[image]


def _row_of_product(loops: PanelLoops, image: Position, y: Position) -> None:
    _, height, width = loops.p.row_axes
    tiles = RowTiles(width, loops.schedule.rows)
    for group in loops.code.loop("group", 0, loops.p.batch):
        for first, end in blocks(loops.t, 0, tiles.count, loops.schedule.block):
            loops.block(group, (image * height + y) * width, tiles, first, end)
