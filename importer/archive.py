"""Reading a .pt2 file."""

import os
from typing import IO

import torch
from torch.export import ExportedProgram


def load_program(file: str | os.PathLike[str] | IO[bytes]) -> ExportedProgram:
    return torch.export.load(file)
