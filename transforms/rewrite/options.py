"""What the user chose, as passes see it."""

from dataclasses import dataclass, field
from typing import Literal

from ...targets import runtimes
from ...targets.cpus import TargetName


@dataclass(frozen=True)
class Options:
    """The keywords of `compile` that passes obey."""

    exact_nonfinite: bool = False
    target: TargetName = "host"
    optimize: Literal["speed", "size"] = "speed"
    runtime: str = field(default=runtimes.DEFAULT, kw_only=True)
    """The oldest version of ExecuTorch that the file must run on."""
    precision: Literal["model", "fp16", "fp32"] = field(default="model", kw_only=True)
    """What layers with f16 weights compute in, if the target has f16 arithmetic."""

    def offers(self, feature: str) -> bool:
        """Whether that version has a feature that `targets/executorch` lists."""
        return feature in runtimes.named(self.runtime).features
