"""A model's generated kernels as an app gets them: sources, a CMakeLists.txt, and a shared library."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from .program import Program, Variant, fixed_sources
from .toolchain import Source, Toolchain

_PART_CHARACTERS = 150_000
"""Of C for one run of the compiler: enough that starting it and reading the headers hardly count."""
_MOST_PARTS = 8


@dataclass(frozen=True)
class Kernels:
    program: Program

    @staticmethod
    def of(module: ModuleOp) -> "Kernels":
        """For a final module. Later edits of the module do not change it."""
        return Kernels(Program.of(module))

    @property
    def digest(self) -> str:
        """Of the code and the tables, and not of the weights. A file runs only on a library with its digest."""
        return self.program.digest

    @staticmethod
    def library_name(name: str) -> str:
        return f"lib{name}.so"

    def files(self, name: str) -> dict[str, bytes]:
        """The folder NAME.kernels, apart from the library."""
        texts = {
            "CMakeLists.txt": self._cmake_lists(name),
            "backend.cpp": fixed_sources(".cpp")["backend.cpp"],
            "program.c": self.program.commented_tables,
            **{_file_name(each): each.text() for each in self.program.variants},
            **self.program.headers,
        }
        return {file: text.encode(errors="surrogateescape") for file, text in texts.items()}

    def built(self) -> Path:
        """The shared library, in the build cache."""
        toolchain = Toolchain.find(self.program.architecture)
        sources = [part for variant in self.program.variants for part in _parts(variant)]
        return toolchain.library([*sources, Source(self.program.tables)], self.program.headers, fixed_sources(".cpp"))

    def _cmake_lists(self, name: str) -> str:
        target, units = _cmake_target(name), []
        for variant in self.program.variants:
            file, flags = _file_name(variant), ";".join(variant.unit.flags)
            units.append(f"target_sources({target} PRIVATE {file})")
            units += [f'set_source_files_properties({file} PROPERTIES COMPILE_OPTIONS "{flags}")'] if flags else []
        # CMake passes a file's name on to make and to a shell, and does not quote every character for them.
        output_name = re.sub(r"[^\w .+-]", "_", name)
        fields = {"TARGET": target, "UNITS": "\n".join(units), "OUTPUT_NAME": f'"{output_name}"', "DIGEST": self.digest}
        return re.sub(r"@(\w+)@", lambda found: fields[found[1]], fixed_sources(".txt")["CMakeLists.txt"])


def _file_name(variant: Variant) -> str:
    return f"kernels_{variant.unit.name}.c"


def _cmake_target(name: str) -> str:
    """NAME_kernels. A byte that a target's name cannot have is given in hex, so that two names stay apart."""
    plain = re.sub(rb"[^\w.-]|^[.-]", lambda found: b"_%02x" % found[0][0], os.fsencode(name))
    return f"{plain.decode()}_kernels"


def _parts(variant: Variant) -> list[Source]:
    """Files of about equal length, to compile at once. They do not depend on the machine, so nor does the library."""
    lengths = {name: len(each.text) for name, each in variant.kernels.items()}
    count = min(1 + sum(lengths.values()) // _PART_CHARACTERS, _MOST_PARTS, len(lengths))
    parts: list[list[str]] = [[] for _ in range(count)]
    for name in sorted(lengths, key=lambda each: -lengths[each]):
        min(parts, key=lambda part: sum(lengths[each] for each in part)).append(name)
    return [Source(variant.text(part), variant.unit.flags) for part in parts]
