"""A user's own data, for calibrating or evaluating: a folder of images, recordings or texts, or one such file."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from ..base.errors import CompileError
from . import OF_SPEECH
from .recipe import Recipe

TEXTS = {".txt", ".tsv"}
RECORDINGS = {
    *(".aif", ".aifc", ".aiff", ".au", ".caf", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".rf64", ".w64", ".wav"),
}
IMAGES = {".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def files_in(places: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    """Those of these suffixes in each folder, at any depth and but for hidden ones; and each file that is named."""
    found = []
    for place in places:
        place.stat()  # which names a missing one
        inside = (each for each in sorted(place.rglob("*")) if "/." not in f"/{each.relative_to(place).as_posix()}")
        found += [x for x in (inside if place.is_dir() else [place]) if x.suffix.lower() in suffixes and x.is_file()]
    return found


def text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{file} is not a text in UTF-8: {error.reason}") from None


def lines_of(files: Iterable[Path]) -> list[str]:
    return [line for file in files for line in text_of(file).split("\n") if line.strip()]


def calibration_batches(recipe: Recipe, places: Sequence[Path]) -> list[Any]:
    """From the files that the recipe takes. Each line of a text file is a text."""
    is_speech, batches = recipe.task in OF_SPEECH, []
    try:
        if recipe.batches_of_files:
            batches += recipe.batches_of_files(files_in(places, RECORDINGS if is_speech else IMAGES))
        if recipe.batches_of and (texts := lines_of(files_in(places, TEXTS))):
            batches += recipe.batches_of(texts)
    except ValueError as error:
        raise CompileError(f"the calibration data: {error}") from None
    if not batches:
        kind = "recordings" if is_speech else "images" if recipe.batches_of_files else ".txt files"
        raise CompileError(f"the calibration data in {places[0]} has no {kind} that a {recipe.task} model takes")
    return batches
