"""The flags for the options of `compile`, made from their fields, and the keywords that they stand for."""

import re
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Collection
from dataclasses import Field
from typing import Any

from ...targets.options import About, choices_of, described
from ..options import CompileOptions

_LINK = re.compile(r"\[([^]]*)\]\([^)]*\)")


def flag_of(each: Field[Any], about: About) -> str:
    return about.flag or f"--{each.name.replace('_', '-')}"


def add_flags(command: ArgumentParser, without: Collection[str] = ()) -> None:
    """A flag that is not given leaves nothing in the arguments, so that the IR's own option can stand."""
    add = command.add_argument_group("how to compile", argument_default=SUPPRESS).add_argument
    for each, about in described(CompileOptions):
        if about.flag is not None and each.name not in without:
            add(flag_of(each, about), dest=each.name, help=_help(each, about), **_kind(each, about))
    add("--quantize-module", nargs=2, action="append", metavar=("MODULE", "SCHEME"), help="another scheme for a module")
    if "passes" not in without:
        add("--pass-after", nargs=2, action="append", metavar=("STAGE", "PASS"), help="run a pass inside the pipeline")


def keywords(arguments: Namespace) -> dict[str, Any]:
    """Two flags fill in the dicts that `quantize` and `passes` take."""
    given = vars(arguments)
    found = {each.name: given[each.name] for each, _ in described(CompileOptions) if each.name in given}
    if "quantize_module" in given:
        found["quantize"] = {"*": given.get("quantize", "float"), **dict(arguments.quantize_module)}
    if "pass_after" in given:
        found["passes"] = {"import": list(given.get("passes", ()))}
        for stage, name in arguments.pass_after:
            found["passes"].setdefault(stage, []).append(name)
    return found


def _kind(each: Field[Any], about: About) -> dict[str, Any]:
    choices = choices_of(each)
    if choices[:2] == (False, True):
        return {"action": BooleanOptionalAction}
    if choices:
        return {"choices": [choice for choice in choices if choice is not None], "type": type(choices[0])}
    parse = about.parse or (each.type if each.type in (int, float) else str)
    return {"action": "append" if each.default == () else "store", "type": parse, "metavar": about.metavar}


def _help(each: Field[Any], about: About) -> str:
    first = _LINK.sub(r"\1", about.doc).replace("`", "").replace("%", "%%").partition(". ")[0].removesuffix(".")
    default = (
        "" if each.default in (None, (), False) else f"; default: {'yes' if each.default is True else each.default}"
    )
    return f"{first[0].lower()}{first[1:]}{default}"
