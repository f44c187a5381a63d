"""A language model's prefill and decode rates, beside the limit that memory bandwidth sets.

    python examples/generate_text.py -o smollm.pte
    python benchmarks/decode.py smollm.pte [--threads 2]

Each token reads every weight once, so the limit is how often a plain sum can read as many bytes as the file has.
"""

import argparse
from functools import partial
from pathlib import Path

import torch
from machine import load_forward, median_milliseconds

PROMPT = 128

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    for file in options.files:
        forward = load_forward(file, options.threads)
        step = partial(forward, [torch.tensor([[1000]]), torch.tensor([PROMPT])])
        prompt = partial(forward, [torch.arange(1000, 1000 + PROMPT)[None], torch.arange(PROMPT)])
        data = torch.ones(file.stat().st_size // 4)
        # One after the other: with two threads, each pool would spin through the other's turn.
        prefilling = median_milliseconds({"prefill": prompt}, 3.0)["prefill"]
        decoding = median_milliseconds({"decode": step}, 3.0)["decode"]
        reading = median_milliseconds({"read": data.sum}, 3.0)["read"]
        print(
            f"{file.name}: {data.nbytes / 1e6:.0f} MB, prefill {1e3 * PROMPT / prefilling:.0f} tokens/s, "
            f"decode {1e3 / decoding:.1f} tokens/s; "
            f"memory gives {data.nbytes / reading / 1e6:.1f} GB/s, a limit of {1e3 / reading:.1f} tokens/s"
        )
