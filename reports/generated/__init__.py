"""What the reports say of generated kernels, and of the work that has none."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...emitter.debug_info import FusedKernel, Generated, Source
from ..wording import by_reason, counted, in_flops, limited


def lines(generated: Generated, most: int | None) -> Iterator[str]:
    """All the kernels in their order, or the `most` with the most work."""
    kernels = [each for each in generated.kernels if not each.is_guard]
    if most is not None and len(kernels) > most:
        kernels.sort(key=lambda each: -each.flops)
    yield from limited([f"  {each.name}: {_described(each)}" for each in kernels], most, "kernel")
    if generated.why_none:
        yield f"  no kernels are generated for it: {generated.why_none}"
    if generated.declined:
        yield f"  not generated, {counted(len(generated.declined), 'op')}:"
        yield from by_reason([(each.op, each.reason, str(each.source)) for each in generated.declined], most)


def ops_of(kernel: FusedKernel) -> str:
    counts = Counter(name.partition(".")[2] for name in kernel.ops)
    return ", ".join(name if count == 1 else f"{count} x {name}" for name, count in counts.items())


def places(sources: Sequence[Source]) -> str:
    return "; ".join(map(str, sources)) or "an unknown line"


def _described(kernel: FusedKernel) -> str:
    work = f", {'up to ' * (kernel.sizes != 'fixed')}{in_flops(kernel.flops)}" if kernel.flops else ""
    return f"{ops_of(kernel)}{work} ({places(kernel.sources)})"
