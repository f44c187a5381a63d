"""The files on the command line of `xdsl-opt`, if that is the running program. It shows them to no pass or target."""

import argparse
import sys
from functools import cache
from pathlib import Path

from xdsl.utils.arg_spec import parse_pipeline

_FILE_OPTIONS = ("inputs", "plan", "tuning_file")
"""Those options of the passes that name a file to read."""


def output_folder() -> Path | None:
    """That of `-o`, where the printed IR will look for its sidecars."""
    output = _arguments(*sys.argv).output_file
    return output.parent if output and output.is_file() and not output.is_relative_to("/dev") else None


def named_files() -> list[Path]:
    arguments = _arguments(*sys.argv)
    options = (each.normalize_parameter_names().parameters for each in parse_pipeline(arguments.passes))
    of_passes = [Path(str(value)) for each in options for name in _FILE_OPTIONS for value in each.get(name, ())]
    return [each for each in (*arguments.inputs, arguments.output_file, *of_passes) if each]


@cache
def _arguments(program: str = "", *words: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-o", "--output-file", type=Path)
    parser.add_argument("-p", "--passes", default="")
    parser.add_argument("-t", "--target")
    parser.add_argument("-f", "--frontend")
    arguments, others = parser.parse_known_args(words if Path(program).stem in ("xdsl-opt", "xdsl_opt") else [])
    arguments.inputs = [Path(each) for each in others if not each.startswith("-")]
    return arguments
