"""Names and literals in C, from text and numbers of any kind."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..generated.printer_words import literal


def identifier(text: str) -> str:
    """A letter loses its accent, one of another script is given by its code, and all else becomes an underscore."""
    letters = (each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    spelled = "".join(each if each.isascii() or not each.isalnum() else f"u{ord(each):x}" for each in letters)
    return re.sub(r"[^A-Za-z0-9]+", "_", spelled).strip("_")


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Identifiers that differ from each other and from those that are taken, also as macros in capitals."""
    used, found = {each.upper() for each in taken}, []
    for stem in (identifier(each) or "method" for each in names):
        name, count = stem, 1
        while name.upper() in used:
            count += 1
            name = f"{stem}_{count}"
        used.add(name.upper())
        found.append(name)
    return found


def string(text: str) -> str:
    """In UTF-8. An octal escape ends after three digits, and a question mark could start a trigraph."""
    data = text.encode(errors="backslashreplace")
    return '"' + re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % found[0][0], data).decode() + '"'


def number(value: float) -> str:
    """A bool, an int64_t or a double."""
    if math.isnan(value):
        return '__builtin_nan("")'
    text = literal(int(value), "i64") if isinstance(value, int) else repr(value).replace("inf", "__builtin_inf()")
    return f"({text})" if text[0] == "-" else text


def initializer(items: Iterable[object]) -> str:
    """C has no empty ones."""
    return "{" + (", ".join(map(str, items)) or "0") + "}"


@cache
def fixed_source(name: str) -> str:
    """A file that is the same for every model."""
    return Path(__file__).with_name("c").joinpath(name).read_text("utf-8")


def filled(name: str, **fields: str) -> str:
    """A fixed file, with each @FIELD@ replaced."""
    return re.sub(r"@(\w+)@", lambda found: fields[found[1]], fixed_source(name))
