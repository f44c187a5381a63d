"""The mean and the covariance of what each weight multiplies, measured on sample inputs."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ..analysis.geometry import Geometry
from . import samples
from .rotation import block_for
from .rounding import Moments
from .sites import Site

_ROWS = 16384
"""For one layer and all calls. A layer that has more gives a random share."""
_FEWEST_ROWS = 16
_WIDEST_BLOCK, _WIDEST_BLOCK_OF_TAPS = 1536, 576
"""A wider covariance is kept as blocks along its diagonal. In a filter, what goes together lies close together."""
_ROWS_AT_ONCE = 256


def measure(module: ModuleOp, layers: Sequence[Site], calls: Sequence[samples.Call]) -> dict[str, Moments]:
    """By the weight's digest, so that all uses of one weight are rounded alike."""
    watched: dict[Operation, Site] = {site.op: site for site in layers if _has_rows(site)}
    sums: dict[str, Sums] = {}
    generator, share = torch.Generator().manual_seed(0), -(-_ROWS // max(len(calls), 1))

    def observe(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        if (site := watched.get(op)) and site.weight and operands[0].numel():
            g, x = site.geometry, operands[0]
            rows = x.reshape(-1, x.shape[-1]) if g is None else _windows(x, g)
            chosen = samples.some_indices(rows.shape[: 1 if g is None else 3].numel(), share, generator)
            rows = rows[torch.unravel_index(chosen, rows.shape[: 1 if g is None else 3])].flatten(1)
            sums.setdefault(site.weight.digest, Sums(g)).add(rows)

    samples.observe(module, calls, observe)
    return {digest: found for digest in list(sums) if (found := sums.pop(digest).moments())}


def _has_rows(site: Site) -> bool:
    g = site.geometry
    return site.weight is not None and not site.is_table and (g is None or (g.count <= 2 and not g.transposed))


def _windows(x: torch.Tensor, g: Geometry) -> torch.Tensor:
    """A view as [images, rows, columns, channels, kernel rows, kernel columns]."""
    x = x.unsqueeze(-2) if g.count == 1 else x
    g = g.as_2d()
    padded = F.pad(x.reshape(-1, *x.shape[-3:]), (g.before[1], g.after[1], g.before[0], g.after[0]))
    windows = padded.unfold(2, g.reach(0), g.stride[0]).unfold(3, g.reach(1), g.stride[1])
    return windows[..., :: g.dilation[0], :: g.dilation[1]].permute(0, 2, 3, 1, 4, 5)


class Sums:
    """Taken about the mean of the first rows, so that a large mean costs no digits."""

    def __init__(self, g: Geometry | None = None):
        self._geometry, self._count, self._depth = g, 0.0, 0
        self._pending: list[torch.Tensor] = []

    def add(self, rows: torch.Tensor) -> None:
        self._depth = self._depth or rows.shape[1]
        if rows.shape[1] == self._depth:  # one filter may serve convolutions of different groups
            self._pending.append(rows.clone())
        if sum(map(len, self._pending)) >= _ROWS_AT_ONCE:
            self._flush()

    def _flush(self) -> None:
        rows, self._pending = torch.cat(self._pending), []
        shares = samples.row_shares(rows) if self._geometry is None else torch.ones(len(rows))
        if not self._count:
            self._origin, self._sum = shares @ rows / shares.sum(), torch.zeros(self._depth)
            self._products = [torch.zeros(len(each), len(each)) for each in self._split(self._sum)]
        rows -= self._origin
        self._count, self._sum = self._count + float(shares.sum()), self._sum + shares @ rows
        for product, part in zip(self._products, self._split(rows * shares.sqrt()[:, None])):
            product.addmm_(part.T, part)

    def _split(self, rows: torch.Tensor) -> list[torch.Tensor]:
        """By the covariance's blocks, and never within one that a rotation would turn."""
        if (g := self._geometry) and g.groups > 1:
            return []
        widest = _WIDEST_BLOCK if g is None or max(g.kernel) == 1 else _WIDEST_BLOCK_OF_TAPS
        units = rows.unflatten(-1, (-1, (block_for(self._depth) or 1) if g is None else 1))
        return [each.flatten(-2) for each in units.tensor_split(-(-self._depth // widest), -2)]

    def moments(self) -> Moments | None:
        if self._pending:
            self._flush()
        if not self._count >= _FEWEST_ROWS:
            return None
        mean = self._sum / self._count
        parts = self._split(mean)
        blocks = [each.div_(self._count).addr_(part, part, alpha=-1) for each, part in zip(self._products, parts)]
        if not all(each.isfinite().all() for each in (mean, *blocks)):
            return None
        return Moments(self._count, (mean + self._origin).numpy(), [each.numpy() for each in blocks])
