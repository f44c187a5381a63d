"""Rewrites the generated part of the reference pages: `python docs/generate.py`."""

from __future__ import annotations

import contextlib
import inspect
import re
import runpy
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region
from xdsl.parser import Parser
from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_xnnpack import recipes
from xdsl_xnnpack.base import errors
from xdsl_xnnpack.dialects import aten, dtypes, gen, prim, xnnpack
from xdsl_xnnpack.dialects.prim import constant
from xdsl_xnnpack.dialects.schema import rebuilt
from xdsl_xnnpack.dialects.sizes import static
from xdsl_xnnpack.dialects.types import dtype, is_tensor, members, shape
from xdsl_xnnpack.driver.cli.flags import flag_of
from xdsl_xnnpack.driver.options import CompileOptions
from xdsl_xnnpack.importer.aliases import ALIASES
from xdsl_xnnpack.ir.builder import Builder
from xdsl_xnnpack.ir.guard_ops import guard_ops
from xdsl_xnnpack.ir.inserter import Inserter
from xdsl_xnnpack.ir.methods import methods
from xdsl_xnnpack.ir.settings import IN_IR, settle
from xdsl_xnnpack.targets.options import choices_of, described
from xdsl_xnnpack.transforms.pipeline import Pipeline
from xdsl_xnnpack.transforms.registry import FUSING, GENERATING, PASSES, WITHOUT_RUNTIME, pass_class
from xdsl_xnnpack.transforms.rewrite import PatternPass, Patterns, Rewriter, driver
from xdsl_xnnpack.transforms.rewrite.rewriter import Pattern

ROOT = Path(__file__).parent.parent
MARK = "<!-- docs/generate.py writes everything below this line. -->"
GUARDED = tuple(
    f"xdsl_xnnpack.transforms.{name}"
    for name in ("decompose", "lowering", "canonicalize.movement", "canonicalize.remove_getitem", "analysis.weights")
)
NO_CONDITION = re.compile(
    "f32|empty|6 axes|last axis|3-D|no step|no scales|exact form|cannot crop|^aten.linear:|NaN and infinity"
)
"""Guards that hold for all ops, and those whose case `decompose` has rewritten by then."""


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def summary(documented: Any) -> str:
    return " ".join((documented.__doc__ or "").split())


def source_of(defined: Any) -> str:
    """The link from a page to the file of a class or a function."""
    source = Path(inspect.getfile(import_module(defined.__module__))).resolve()
    return f"../{source.relative_to(ROOT.resolve()).as_posix()}"


def families() -> dict[str, list[type[aten.AtenOp]]]:
    """The aten ops under the headings of ops.txt."""
    blocks = (ROOT / "dialects/aten/ops.txt").read_text("utf-8").split("\n\n# ")[1:]
    return {each.partition("\n")[0]: [aten.OPS[n] for n in re.findall(r"^([\w.]+)\(", each, re.M)] for each in blocks}


def ir_reference() -> Iterator[str]:
    for dialect in (prim.Prim, xnnpack.Xnnpack, gen.Gen):
        rows = [(code([op.name]), getattr(op, "signature", ""), summary(op)) for op in dialect.operations]
        yield f"## The {dialect.name} ops"
        yield table(("Op", "Arguments", "Meaning"), [(op, text and code([text]), doc) for op, text, doc in rows])
    yield "## The aten ops"
    yield "Each means what the torch operator of that name means. [operators.md](operators.md) says where it runs."
    for heading, ops in families().items():
        by_form = defaultdict(list)
        for op in ops:
            by_form[f"({op.signature}) -> {', '.join(op.returns)}"].append(op.short_name)
        yield f"### {heading}"
        yield table(("Ops", "Arguments and results"), [(code(names), code([form])) for form, names in by_form.items()])


def patterns_of(name: str) -> dict[Pattern, list[str]]:
    """A pass's patterns with the ops that each is tried on. Some passes put theirs together only when they run."""
    with mock.patch.object(driver, "sweep", autospec=True) as sweep:
        if issubclass(transform := pass_class(name), PatternPass):
            transform().run(ModuleOp([]))
    own = getattr(transform, "patterns", Patterns()).by_op
    found = defaultdict(dict)
    for by_op in [own, *(call.args[0] for call in sweep.call_args_list)]:
        for op, tried in by_op.items():
            for pattern in tried:
                found[pattern][op.removeprefix("aten.")] = None
    return {pattern: list(ops) for pattern, ops in found.items()}


def pass_reference() -> Iterator[str]:
    stages = [step.name for step in Pipeline.of(ModuleOp([])).steps]
    names = [name for name in dict.fromkeys([*stages, *PASSES]) if name != "aten-to-xnnpack-pipeline"]
    shared_clean_ups = ("simplify", "fold-constants")
    patterns = {name: patterns_of(name) for name in names}
    # A pattern that several passes run is listed once: under a shared clean-up if it is in one, or else the smallest.
    ranked = sorted(names, key=lambda name: (name in shared_clean_ups, name in stages, -len(patterns[name])))
    home = {each: name for name in ranked for each in patterns[name]}
    for name in names:
        steps = [str(step) for step, stage in enumerate(stages, 1) if stage == name]
        shared = sorted({home[each] for each in patterns[name]} - {name}, key=names.index)
        otherwise = {
            **dict.fromkeys(FUSING | GENERATING, "Only with [generated kernels](generated-kernels.md). "),
            **dict.fromkeys(WITHOUT_RUNTIME, "Only for [a C library](c-library.md). "),
        }.get(name, "Not a step of its own. ")
        yield f"## {name}"
        yield (
            (f"Step {' and '.join(steps)}. " if steps else otherwise)
            + summary(pass_class(name))
            + (f" It also runs patterns of {', '.join(f'[{each}](#{each})' for each in shared)}." if shared else "")
        )
        own = [each for each in patterns[name] if home[each] == name]
        rows = []
        for pattern in sorted(own, key=lambda each: (each.__module__, each.__code__.co_firstlineno)):
            ops, link = patterns[name][pattern], f"[{pattern.__name__}]({source_of(pattern)})"
            rows.append((link, code(ops) if len(ops) <= 4 else f"{code(ops[:3])} and more", summary(pattern)))
        if rows:
            yield table(("Pattern", "Ops", "Notes"), rows)


def examples(element: str) -> dict[str, aten.AtenOp]:
    """The first use of each op in the lit tests, with another float type in place of f32."""
    found, context = {}, xDSLOptMain(args=[]).ctx
    round_trips = [path for path in (ROOT / "test/dialects/aten").glob("*.mlir") if "invalid" not in path.name]
    rewrites = [path for folder in ("lowering", "decompose") for path in ROOT.glob(f"test/transforms/{folder}/*.mlir")]
    for path in [*sorted(round_trips), *sorted(rewrites)]:
        text = path.read_text("utf-8")
        if any(f"aten.{name} " in text for name in aten.OPS.keys() - found.keys()):
            for op in Parser(context, text.replace("f32", element)).parse_module().walk():
                if isinstance(op, aten.AtenOp):
                    found.setdefault(op.short_name, op)
    if missing := [name for name in aten.OPS if name not in found]:
        raise LookupError(f"no lit test uses {', '.join(missing)}")
    return found


def alone(op: aten.AtenOp) -> ModuleOp:
    """A method of one op. Its weights are constants, as in a model, and its other operands are inputs."""
    b = Builder(Block())
    weights = [op.argument(name) for name in op.parameters if re.match("weight|bias|running_", name)]
    operands = {
        x: b.array(np.linspace(1, 2, np.prod(static(shape(x)))).reshape(static(shape(x))), dtype(x))
        if any(x is weight for weight in weights)
        else b.block.insert_arg(x.type, len(b.block.args))
        for x in dict.fromkeys(op.operands)
    }
    result = b.insert(rebuilt(op, op.result_types, operands)).result
    # Of a tuple, models mostly use the first element.
    result = result if members(result.type) == (result.type,) else b.item(result, 0)
    b.insert(ReturnOp(result))
    return ModuleOp([FuncOp("forward", (b.block.arg_types, [result.type]), Region(b.block))])


def placement(op: aten.AtenOp) -> str:
    module = alone(op)
    settle(module, {"target": "x86-64"})
    try:
        for step in Pipeline.of(module).steps:
            step.apply(module)
    except errors.CompileError:
        return "refused"
    guards = guard_ops(methods(module)[0])
    ops = [each for each in module.walk() if each not in guards]
    left = [each for each in ops if isinstance(each, aten.AtenOp) and each.kernel]
    kernels = sorted({each.kernel.name.split(".")[0] for each in left if each.kernel} - {"view_copy"})
    delegated = any(isinstance(each, xnnpack.Node) for each in ops)
    named = f"kernel {code(kernels)}" if len(kernels) == 1 else "several kernels"
    places = ["XNNPACK"] * delegated + [named] * bool(kernels)
    return " and ".join(places) or "no work"


@contextlib.contextmanager
def recorded_guards() -> Iterator[list[tuple[str, str]]]:
    """The reason of each guard that a decomposition or a lowering checks, after the op that it was matching."""
    seen: list[tuple[str, str]] = []
    matching, start = [""], Rewriter.__init__

    def starting(b: Rewriter, op: Any, *rest: Any) -> None:
        matching[0] = op.name
        start(b, op, *rest)

    def recording(guard: Callable[[Any, str], Any], wording: str) -> Callable[[Any, str], Any]:
        def run(subject: Any, reason: str) -> Any:
            seen.append((matching[0], wording.format(reason)))
            return guard(subject, reason)

        return run

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(Rewriter, "__init__", starting))
        for name, module in list(sys.modules.items()):
            if name.startswith(GUARDED):
                for guard, wording in ((errors.require, "{}"), (constant.known, "{} is not a constant")):
                    if hasattr(module, guard.__name__):
                        stack.enter_context(mock.patch.object(module, guard.__name__, recording(guard, wording)))
        yield seen


def conditions(op: aten.AtenOp, seen: list[tuple[str, str]]) -> str:
    reasons = [why for name, why in seen if name == op.name and not NO_CONDITION.search(f"{name}: {why}")]
    return "; ".join(dict.fromkeys(reason.partition(";")[0] for reason in reasons))


def kernel_types(op: aten.AtenOp) -> str:
    if op.kernel is None:
        return ""
    taken = op.kernel.takes
    groups = {name: aten.DTYPE_GROUPS[name] for name in ("bool", "integers", "floats")}
    whole = {name: group for name, group in groups.items() if set(group) <= set(taken)}
    rest = [str(each) for each in taken if not any(each in group for group in whole.values())]
    return "all" if len(whole) == len(groups) and rest else ", ".join([*whole, *map("`{}`".format, rest)])


def operator_table() -> Iterator[str]:
    usual, double = examples("f32"), examples("f64")
    Pipeline.of(ModuleOp([]))  # imports the modules whose guards are recorded
    with recorded_guards() as seen:
        for heading, ops in families().items():
            rows = defaultdict(list)
            for name in (op.short_name for op in ops):
                seen.clear()
                op = usual[name]
                place = placement(op)
                reasons = conditions(op, seen)
                floats = any(is_tensor(x) and dtype(x) is dtypes.F32 for x in op.operands)
                other = placement(double[name]) if floats else place
                own = f"kernel `{op.kernel.name.split('.')[0]}`" if op.kernel else None
                place, other = ("its kernel" if each == own else each for each in (place, other))
                rows[place, reasons, other, kernel_types(op)].append(name)
            yield f"## {heading}"
            heads = ("Ops", "In f32", "A rewrite declines if", "In f64", "Its kernel takes")
            yield table(heads, [(code(names), *cells) for cells, names in rows.items()])
    yield "## Aliases"
    yield (
        "The importer reads these as one of the ops above: "
        + code(sorted(name.removeprefix("aten.") for name in ALIASES))
        + "."
    )


def option_table() -> Iterator[str]:
    def literal(value: object) -> str:
        return f'"{value}"' if isinstance(value, str) else repr(value)

    rows = []
    for each, about in described(CompileOptions):
        choices = choices_of(each)
        is_switch = choices[:2] == (False, True)
        flag = f"{flag_of(each, about)} {about.metavar or ''}".strip()
        flags = (
            []
            if about.flag is None
            else [flag, f"--no-{flag[2:]}"]
            if is_switch and each.default is not False
            else [flag]
        )
        listed = "" if is_switch else code(literal(choice) for choice in choices if choice is not None)
        in_ir = "yes" if each.name in IN_IR else ""
        rows.append((code([each.name]), code(flags), code([literal(each.default)]), listed, in_ir, about.doc))
    yield table(("Keyword", "Flag", "Default", "Choices", "In the IR", "Meaning"), rows)


def builder_reference() -> Iterator[str]:
    def call(name: str, member: Any) -> str:
        if isinstance(member, property):
            return f"b.{name}"
        signature = inspect.signature(member)
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        return f"b.{name}{inspect.Signature(bare[1:])}".replace(", /", "")

    for cls, heading in ((Builder, "Ops by formula"), (Inserter, "Any op"), (Rewriter, "In a pattern")):
        public = {name: member for name, member in vars(cls).items() if not name.startswith("_")}
        if bare := [name for name, member in public.items() if not member.__doc__]:
            raise LookupError(f"{cls.__name__} has no docstring for {', '.join(bare)}")
        yield f"## {heading}"
        yield f"From [{cls.__name__}]({source_of(cls)}). {summary(cls)}"
        yield table(("Method", "Meaning"), [(code([call(*each)]), summary(each[1])) for each in public.items()])


def family_table() -> Iterator[str]:
    with mock.patch.object(sys, "path", [str(ROOT / "test"), *sys.path]):
        tested, llms = import_module("support.families"), import_module("support.checkpoints").LANGUAGE_MODELS
        more = runpy.run_path(str(ROOT / "test/recipes/test_layers_and_decoders.py"))
    configs = {
        recipes.TEXT_GENERATION: llms | more["WITH_STATE"] | more["WITH_KEYS_ALONE"],
        recipes.TEXT_TO_TEXT: more["WITH_AN_ENCODER"],
    }
    rows = []
    for task in recipes.TASKS:
        names = [re.sub("(Text)?Config", "", type(each()).__name__) for each in configs.get(task, {}).values()]
        tiny = ", ".join([*tested.FAMILIES.get(task, ()), *names])
        rows.append((code([task]), tiny, code(tested.REAL.get(task, ())) or "None"))
    yield table(("Task", "Families, with tiny random weights", "With real weights"), rows)


PAGES = {
    "builder.md": builder_reference,
    "families.md": family_table,
    "ir.md": ir_reference,
    "operators.md": operator_table,
    "options.md": option_table,
    "passes.md": pass_reference,
}


def render(page: str) -> str:
    """The page as it should be: what is written above the mark, and then the generated part."""
    written = (ROOT / "docs" / page).read_text("utf-8").partition(MARK)[0]
    return written + "\n\n".join([MARK, *PAGES[page]()]) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (ROOT / "docs" / page).write_text(render(page), "utf-8", newline="\n")
