"""Which patterns the lit cases fire, and which guards they trip. The cases run in this process."""

import ast
import contextlib
import functools
import importlib
import inspect
import io
import itertools
import pkgutil
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, ModuleType
from unittest import mock

from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_xnnpack import CompileError, transforms
from xdsl_xnnpack.base.errors import Declined
from xdsl_xnnpack.transforms.guards import repairs
from xdsl_xnnpack.transforms.rewrite import Patterns

ROOT = Path(__file__).resolve().parents[2]
_RUN = re.compile(r"^// RUN: (.*)", re.MULTILINE)
_BASIC_GUARDS = ("require", "matched", "known")

Place = tuple[str, int | None, int | None]
"""A file, and the line and column at which an expression ends. A line may hold several guards."""


@dataclass(frozen=True, order=True)
class Guard:
    place: Place
    line: int
    source: str

    def __str__(self) -> str:
        return f"{Path(self.place[0]).resolve().relative_to(ROOT)}:{self.line}: {self.source}"


@dataclass
class Coverage:
    guards: list[Guard]
    patterns: set[str] = field(default_factory=set)
    fired: set[str] = field(default_factory=set)
    declined_at: set[Place] = field(default_factory=set)

    @property
    def untripped(self) -> list[Guard]:
        return [guard for guard in self.guards if guard.place not in self.declined_at]


def measure() -> Coverage:
    modules = [
        importlib.import_module(found.name)
        for found in pkgutil.walk_packages(transforms.__path__, f"{transforms.__name__}.")
    ]
    coverage = Coverage(find_guards({inspect.getfile(each): inspect.getsource(each) for each in modules}))
    with recording_declines(coverage.declined_at), _recording_rewrites(modules, coverage):
        for path in sorted((ROOT / "test").rglob("*.mlir")):
            _run_lit_file(path)
    return coverage


def find_guards(sources: dict[str, str]) -> list[Guard]:
    """Each `raise Declined`, and each call of a basic guard or of a `require_…` function that holds a guard."""
    nodes = [(file, node) for file, source in sources.items() for node in ast.walk(ast.parse(source))]
    names = set(_BASIC_GUARDS)

    def is_guard(node: ast.AST) -> bool:
        if isinstance(node, ast.Raise) and node.exc:
            return ast.unparse(node.exc).partition("(")[0] == "Declined"
        return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names

    helpers = [node for _, node in nodes if isinstance(node, ast.FunctionDef) and "require_" in node.name]
    while found := {each.name for each in helpers if any(map(is_guard, ast.walk(each)))} - names:
        names |= found
    return sorted(
        Guard((file, node.end_lineno, node.end_col_offset), node.lineno, ast.unparse(node))
        for file, node in nodes
        if isinstance(node, ast.Raise | ast.Call) and is_guard(node)
    )


@contextlib.contextmanager
def recording_declines(places: set[Place]) -> Iterator[None]:
    """Adds every call that is under way when a `Declined` is made, whoever then catches it."""
    instructions: set[tuple[str, CodeType, int]] = set()

    def record(_: Declined, *reason: object) -> None:
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            instructions.add((frame.f_code.co_filename, frame.f_code, frame.f_lasti))

    with mock.patch.object(Declined, "__init__", record):
        yield
    for file, code, offset in instructions:
        _, line, _, column = next(itertools.islice(code.co_positions(), offset // 2, None))
        places.add((file, line, column))


@contextlib.contextmanager
def _recording_rewrites(modules: list[ModuleType], coverage: Coverage) -> Iterator[None]:
    @functools.cache
    def watched(pattern: Callable[..., object]) -> Callable[..., object]:
        name = f"{pattern.__module__}.{pattern.__name__}"
        coverage.patterns.add(name)

        @functools.wraps(pattern)
        def run(*arguments: object) -> object:
            if (replacement := pattern(*arguments)) is not None:
                coverage.fired.add(name)
            return replacement

        return run

    with contextlib.ExitStack() as stack:
        for patterns in set(_pattern_sets(modules)):
            by_op = {op: list(map(watched, each)) for op, each in patterns.by_op.items()}
            stack.enter_context(mock.patch.object(patterns, "by_op", by_op))
        stack.enter_context(mock.patch.dict(repairs.BY_OP, {op: watched(each) for op, each in repairs.BY_OP.items()}))
        yield


def _pattern_sets(modules: list[ModuleType]) -> Iterator[Patterns]:
    for member in (member for module in modules for member in vars(module).values()):
        members = vars(member).values() if isinstance(member, type) else [member]
        yield from (each for each in members if isinstance(each, Patterns))


def _run_lit_file(path: Path) -> None:
    """The RUN lines that apply passes, and those that write their inputs. What they print is for lit to check."""
    with tempfile.TemporaryDirectory() as folder:
        for line in _RUN.findall(path.read_text("utf-8")):
            words = itertools.takewhile(lambda word: word not in ("|", ">", "2>&1"), shlex.split(line))
            match [word.replace("%s", str(path)).replace("%t", f"{folder}/t") for word in words]:
                case ["%python", "-c", code, *arguments]:
                    with mock.patch.object(sys, "argv", ["-c", *arguments]):
                        exec(code, {})
                case ["xdsl-opt", *arguments] if "-p" in arguments:
                    _xdsl_opt(arguments)
                case ["not", "xdsl-opt", *arguments] if "-p" in arguments:
                    with contextlib.suppress(CompileError, SystemExit):
                        _xdsl_opt(arguments)


def _xdsl_opt(arguments: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        xDSLOptMain(args=arguments).run()
