"""The report on a model that is compiled to a C library."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields

from ..backends.c_library.library import Library
from ..dialects.gen.kernels import BACKEND
from . import generated
from .summary import Report
from .wording import counted, in_units

_MOST_LISTED = 8


@dataclass(frozen=True)
class LibraryReport(Report):
    """`file_bytes` are those of the weights."""

    signatures: dict[str, str] = field(default_factory=dict)
    workspace_bytes: int = 0
    worker_bytes: int = 0
    """Further workspace, for each worker."""
    state_bytes: int = 0

    @staticmethod
    def of(report: Report, library: Library) -> "LibraryReport":
        kept = {each.name: getattr(report, each.name) for each in fields(Report)}
        kept |= {"file_bytes": len(library.weights), "runtime": "", "shared_state": [], "needs_library": False}
        return LibraryReport(
            **kept,
            signatures={each.interface.name: str(each.interface) for each in library.methods},
            workspace_bytes=library.workspace_bytes,
            worker_bytes=library.worker_bytes,
            state_bytes=library.state_bytes,
        )

    def __str__(self) -> str:
        return "\n".join(self.lines(_MOST_LISTED))

    def lines(self, most: int | None) -> Iterator[str]:
        for method in self.methods:
            others = f", and {counted(len(ops), 'op')} in plain C" if (ops := method.on("kernel")) else ""
            yield self.signatures[method.name]
            yield f"  {counted(len(method.on(BACKEND)), 'generated kernel')}{others}"
            yield from method.conditions(most)
            yield from generated.lines(method.generated, most)
        yield from self.totals()

    def totals(self) -> Iterator[str]:
        if self.constant_methods:
            yield f"constant methods: {', '.join(self.constant_methods)}"
        yield from self.notes
        yield from filter(None, (self.quantization, *self.quantization_notes, self.tuning))
        state = f", {in_units(self.state_bytes)} of state" if self.state_bytes else ""
        workers = f" and {in_units(self.worker_bytes)} for each worker" if self.worker_bytes else ""
        yield f"the caller provides {in_units(self.workspace_bytes)} of workspace{workers}{state}"
        yield f"{in_units(self.file_bytes)} of weights, tuned for {self.target}, compiled in {self.seconds:.2f} s"
