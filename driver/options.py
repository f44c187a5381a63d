"""Every option of `compile`. The keywords, the flags and their page of the manual all come from these fields."""

import math
import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..base.errors import UsageError
from ..base.progress import Show
from ..recipes import TASKS
from ..targets.options import Options, described, option

if TYPE_CHECKING:  # the command line makes its flags before it imports anything slow
    from xdsl.dialects.builtin import ModuleOp

    from ..transforms.pipeline import ExtraPasses
    from ..transforms.quantization.plans import QuantizationPlan

MAX_CONTEXT, MAX_BATCH, MAX_SIDE = 1 << 20, 4096, 8192
OF_PASSES = ("passes", "dump_ir", "after_pass", "print_declines")
"""The options that importing has no use for."""
FilePath = str | os.PathLike[str]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)


def frame_size(text: str) -> tuple[int, int]:
    width, _, height = text.partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise ArgumentTypeError(f"expected a width and a height such as 640x480, not {text!r}")
    return int(width), int(height)


def fraction(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a number such as 1e-3, not {text!r}")


@dataclass(frozen=True, kw_only=True)
class CompileOptions(Options):
    """The keywords of `compile` and `import_model`, checked. Each is described in [Options](options.md)."""

    dynamic_shapes: Any = option(
        None, "For an `nn.Module`: as for `torch.export.export`. Each dynamic size needs a maximum.", flag=None
    )
    constant_methods: Mapping[str, Any] | None = option(
        None,
        'Further methods that only give a value: `{"get_size": 7}`. A value is a bool, number, string or tensor, or a '
        "list or dict of those, each of which is one output. They override a recipe's.",
        flag=None,
    )
    task: str | None = option(
        None,
        "For a [recipe](recipes.md): what the model is to do, if its class does not tell.",
        choices=lambda: (*TASKS, None),
    )
    context: int | None = option(
        None, "For a recipe: the most tokens; 2,048 for a language model.", metavar="N", parse=count
    )
    revision: str | None = option(None, "For a model on the hub: its branch, tag or commit.", metavar="NAME")
    batch: int | None = option(
        None, "For a recipe that encodes text: the most texts in one call; by default one.", metavar="N", parse=count
    )
    route: str | None = option(
        None,
        "For an embedder with a `Router`: [the route](recipes.md#embedding-and-ranking) that the file takes, such as "
        "`query`; by default that of `encode`.",
        metavar="NAME",
    )
    camera: tuple[int, int] | None = option(
        None,
        "For a recipe that takes images: [a frame's width and height](recipes.md#images). The file then takes uint8 "
        "pixels, and resizes and normalizes them itself.",
        metavar="WxH",
        parse=frame_size,
    )
    trust_remote_code: bool = option(False, "Let a recipe run the Python files that come with a model.")
    quantize: "FilePath | Mapping[Any, str] | QuantizationPlan | None" = option(
        None,
        "A [scheme](quantization.md): `int8-dynamic`, `int8`, `int4`, `int4-rotated`, `int7`, "
        "`int7-dynamic` or `fp16`; `auto`, for the "
        "quickest mix within the error bound; or a plan's `.json`. Python also takes a plan, or a dict of schemes by "
        "module.",
        metavar="SCHEME",
    )
    calibration: Any = option(
        None,
        "[Real inputs](quantization.md#calibration), which `int8` and `auto` need: a file of batches from "
        "`torch.save`, or for a recipe a `.txt`, or a folder of images or recordings. "
        "Python also takes the batches or texts themselves.",
        metavar="FILE",
        parse=Path,
    )
    quantize_exclude: str | type | Sequence[str | type] = option(
        (),
        "[What stays float](quantization.md#choosing-what-is-quantized): a module's path, a glob, a class or a method.",
        metavar="MODULE",
    )
    max_error: float | None = option(
        None,
        "The [bound](quantization.md#how-auto-searches) for `auto`; 0.02 unless there is a metric. The error is the "
        "root mean square of the difference from the float outputs, over theirs; for a language model, the "
        "divergence of the next token.",
        metavar="ERROR",
        parse=fraction,
    )
    metric: Callable[[Any, Any], Any] | None = option(
        None, "For `auto`: the error is then the mean over the batches of `metric(outputs, float_outputs)`.", flag=None
    )
    tune: bool = option(False, "Choose each layer's algorithm [by timing it](tuning.md#tuning) on this machine.")
    tune_seconds: float = option(
        60, "No further layer is timed after so long. The costliest come first.", metavar="N", parse=count
    )
    tuning_file: FilePath | None = option(
        None,
        "Where the times are kept; by default in your cache folder. Without tuning it is only read, which repeats a "
        "tuned build.",
        metavar="FILE",
        parse=Path,
    )
    passes: "ExtraPasses" = option(
        (),
        "[Your own passes](writing-a-pass.md), which run first, on the float model. In Python, a dict maps a step to "
        "those that follow it.",
        flag="--pass",
        metavar="PASS",
    )
    dump_ir: FilePath | None = option(
        None,
        "A folder that receives the IR after each pass: `00-import.mlir`, `01-remove-getitem.mlir` and so on.",
        metavar="DIR",
        parse=Path,
    )
    after_pass: "Callable[[str, ModuleOp], object] | None" = option(
        None, "A function that is shown each pass's name and the IR after it, which it must not change.", flag=None
    )
    progress: Show | None = option(
        None, "A function that is told each step. Without one, standard error shows them for long work.", flag=None
    )
    given: frozenset[str] = field(default=frozenset(), init=False, repr=False)
    """The options that the caller named. For the others, what the IR states comes before the default."""

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        names = [each.name for each, _ in described(cls)]
        for unknown in keywords.keys() - names:
            close = "".join(f"; did you mean {each!r}?" for each in get_close_matches(unknown, names, 1))
            raise UsageError(f"there is no option {unknown!r}{close}")
        if keywords.get("emit") == "c" and (keywords.get("kernels") == "stock" or keywords.get("backends")):
            raise UsageError("a C library has no runtime, so it takes neither stock kernels nor a back end")
        options = cls(**keywords)
        object.__setattr__(options, "given", frozenset(keywords))
        return options

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.context is not None and (type(self.context) is not int or not 2 <= self.context <= MAX_CONTEXT):
            raise UsageError(f"context must be a number of tokens from 2 to {MAX_CONTEXT:,}, not {self.context!r}")
        if self.batch is not None and (type(self.batch) is not int or not 1 <= self.batch <= MAX_BATCH):
            raise UsageError(f"batch must be a number of texts from 1 to {MAX_BATCH:,}, not {self.batch!r}")
        sides = self.camera if isinstance(self.camera, tuple) and len(self.camera) == 2 else [None]
        if self.camera is not None and not all(type(each) is int and 1 <= each <= MAX_SIDE for each in sides):
            raise UsageError(f"camera must be a width and a height of up to {MAX_SIDE:,} pixels, not {self.camera!r}")
