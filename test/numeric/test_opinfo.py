"""A seeded share of PyTorch's operator samples: each is right, or its operator is on the page of refused ones."""

import random
import re
from pathlib import Path

import pytest

from support import opinfo

PAGE = Path(__file__).parents[2] / "docs" / "refused-operators.md"
SHARE, PARTS = 0.15, 2


@pytest.mark.devices("wheel")
@pytest.mark.parametrize("part", range(PARTS))
def test_samples_are_right_or_refused_as_documented(part, device):
    documented, right = set(re.findall(r"`([\w.]+)`", PAGE.read_text("utf-8"))), 0
    names = [name for name in opinfo.operators() if random.Random(name).random() < SHARE]
    for name in names[part::PARTS]:
        for program, inputs, want in opinfo.programs(name, 2):
            if name not in documented or not opinfo.refusal(program):
                opinfo.check(name, program, inputs, want)
                right += 1
    assert right > len(names) / PARTS
