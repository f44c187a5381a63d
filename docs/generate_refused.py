"""Writes refused-operators.md, by compiling PyTorch's own samples of every operator. It takes a few minutes."""

import re
import sys
from collections import defaultdict
from pathlib import Path

from generate import ROOT, code, table

sys.path.insert(0, str(ROOT / "test"))

from support import opinfo

PAGE = Path(__file__).with_name("refused-operators.md")
MARK = "<!-- docs/generate_refused.py writes everything below this line. -->"
SAMPLES = 8


def cause(message: str) -> str:
    """The first op's reason, without the line and without the op's name."""
    reason = re.split(r"\.py:\d+[^:]*: ", message, maxsplit=1)[-1].partition("\n")[0]
    reason = re.sub(r" \(\d+ times\)$", "", reason)
    return "the runtime has no kernel for it, and it has no decomposition" if "no decomposition" in reason else reason


def rows() -> list[tuple[str, str, str]]:
    names: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name in sorted(opinfo.operators()):
        messages = [opinfo.refusal(program) for program, _, _ in opinfo.programs(name, SAMPLES)]
        if refused := list(filter(None, messages)):
            names["all" if len(refused) == len(messages) else "some", cause(refused[0])].append(name)
    return [(code(each), forms, reason) for (forms, reason), each in sorted(names.items())]


if __name__ == "__main__":
    written = PAGE.read_text("utf-8").partition(MARK)[0]
    PAGE.write_text(
        f"{written}{MARK}\n\n{table(('Operators', 'Samples refused', 'Why'), rows())}\n", "utf-8", newline="\n"
    )
