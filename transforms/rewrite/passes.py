"""A pass that obeys the module's options."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from ...dialects.constants import sidecar
from ...ir import history
from ...ir.settings import settle
from ...targets.options import Options, described


@dataclass(frozen=True)
class CompilerPass(ModulePass):
    """In `xdsl-opt` it takes the options as arguments, as in `{target=arm64}`, and the module keeps them."""

    given: tuple[tuple[str, object], ...] = field(default=(), kw_only=True, repr=False)

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        own = spec.normalize_parameter_names().parameters
        listed = {each.name: own.pop(each.name) for each, _ in described(Options) if each.name in own}
        given = {name: values[0] if len(values) == 1 else values for name, values in listed.items()}
        Options(**given)  # pyright: ignore[reportArgumentType]
        return replace(super().from_spec(ArgSpec(spec.name, own)), given=tuple(given.items()))

    def spec(self, *, include_default: bool = False) -> ArgSpec:
        own = super().spec(include_default=include_default).parameters
        own.pop("given", None)
        given = {name: value if isinstance(value, tuple) else (value,) for name, value in self.given}
        return ArgSpec(self.name, own | given)  # pyright: ignore[reportArgumentType]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        """As `xdsl-opt` runs it. IR from a model keeps a history; IR that is written by hand needs none."""
        settle(op, dict(self.given))
        earlier = history.take(op)
        self.run(op)
        if sidecar.ATTRIBUTE in op.attributes:
            history.write(op, [*earlier, self.name])

    def run(self, module: ModuleOp) -> None:
        self.rewrite(module, settle(module, dict(self.given)))

    @abstractmethod
    def rewrite(self, module: ModuleOp, options: Options) -> None: ...
