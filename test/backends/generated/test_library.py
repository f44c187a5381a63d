"""A model's library, loaded beside the stock runtime."""

import pytest
import torch

from support.kernel_modules import MOST, ROWS, Lookup


@pytest.mark.devices("wheel", "app", "app-mmap", "app-buffer", "cortex-a53", "runtime-1.4", "runtime-1.5")
def test_sizes_vary(device):
    model, calls = Lookup(), [(torch.randint(ROWS, (count,)),) for count in (4, MOST, 1)]
    for (ids,), (rows, marks) in zip(calls, model.run(*calls), strict=True):
        assert torch.equal(rows, model.expected(ids))
        assert marks.shape == ((len(ids) + 1) // 2,)
