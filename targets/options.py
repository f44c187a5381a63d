"""The options that shape a file, and that the IR therefore carries.

A field here is all that a new one takes. It becomes a keyword of `compile`, a flag, an argument of each pass, an entry
of the module's `prim.options` and a row of the manual.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from ..base.errors import UsageError
from . import cpus, runtimes
from .cpus import TargetName

T = TypeVar("T")


class About(NamedTuple):
    """What an option's name, type and default do not tell."""

    doc: str
    """Markdown. Its first sentence is the flag's help."""
    flag: str | None
    """Empty if it is named as the field is, and None if only Python can give the option."""
    metavar: str | None
    parse: Callable[[str], object] | None
    choices: Callable[[], Iterable[object]] | None
    in_ir: bool


def option(
    default: T,
    doc: str,
    *,
    flag: str | None = "",
    metavar: str | None = None,
    parse: Callable[[str], object] | None = None,
    choices: Callable[[], Iterable[object]] | None = None,
    in_ir: bool = True,
) -> T:
    return field(default=default, metadata={About: About(doc, flag, metavar, parse, choices, in_ir)})


def described(options: type["Options"]) -> list[tuple[Field[Any], About]]:
    return [(each, each.metadata[About]) for each in fields(options) if each.init]


def choices_of(each: Field[Any]) -> tuple[object, ...]:
    """Empty if any value of its type will do."""
    if listed := each.metadata[About].choices:
        return tuple(listed())
    if get_origin(each.type) is Literal:
        return get_args(each.type)
    return {bool: (False, True), bool | None: (False, True, None)}.get(each.type, ())


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a pass obeys, and a pattern finds as `b.options`."""

    target: TargetName = option(
        "host", "The processors that algorithms are chosen for; for a phone, `arm64`. See [targets](tuning.md#targets)."
    )
    runtime: str = option(
        runtimes.DEFAULT,
        "The [oldest ExecuTorch](in-an-app.md#versions) that the file must run on.",
        choices=runtimes.known,
    )
    optimize: Literal["speed", "size"] = option("speed", "`size` leaves out rewrites that make weights larger.")
    exact_nonfinite: bool = option(
        False,
        "Never fail a call because of NaN, an infinity or an extreme value, at the cost of a larger or slower file. "
        "By default a call gives eager's numbers [or fails](numerics.md).",
    )
    precision: Literal["model", "fp16", "fp32"] = option(
        "model",
        "`fp16` stores weights in 16 bits, and [computes in them](quantization.md#half-precision) where the "
        "target can. An f16 model does so by default, unless this is `fp32`.",
    )
    quantize_embeddings: bool = option(True, "Whether tables are quantized too.")
    kernels: Literal["stock", "generated"] = option(
        "stock",
        "`generated` makes [kernels for the model](generated-kernels.md), as a library that an app loads beside the "
        "runtime. `stock` needs nothing but the runtime.",
    )
    emit: Literal["pte", "c"] = option(
        "pte",
        "`c` writes a folder with the model as [a C library](c-library.md), which needs no runtime. "
        "Its kernels are all generated.",
    )
    backends: Sequence[str] = option(
        (),
        "Further [back ends](writing-a-back-end.md), which may claim ops ahead of XNNPACK.",
        flag="--backend",
        metavar="NAME",
    )
    debug_info: bool | None = option(
        None,
        "Name each op's module and line in the `.pte` itself, or nowhere. "
        "By default they go to [a file beside it](command-line.md#debug-information).",
    )
    print_declines: bool = option(
        False, "Print to standard error why each pattern declined each op that it was tried on.", in_ir=False
    )

    def __post_init__(self) -> None:
        for each, _ in described(type(self)):
            value, allowed = getattr(self, each.name), choices_of(each)
            if allowed and value not in allowed and not (each.name == "target" and cpus.is_pinned(value)):
                raise UsageError(f"{each.name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
        names = [self.backends] if isinstance(self.backends, str) else self.backends
        if not isinstance(names, Sequence) or not all(isinstance(each, str) for each in names):
            raise UsageError(f"backends is a list of names, not {self.backends!r}")
        object.__setattr__(self, "backends", tuple(names))
        if self.emit == "c":
            object.__setattr__(self, "kernels", "generated")

    @property
    def backend_names(self) -> tuple[str, ...]:
        """Those that may claim ops ahead of XNNPACK."""
        return (*self.backends, *["generated"] * (self.kernels == "generated"))

    def offers(self, feature: str) -> bool:
        """Whether the runtime's version has a feature that `targets/executorch` lists."""
        return feature in runtimes.named(self.runtime).features
