"""A language model's decode rate, beside the limit that memory bandwidth sets.

    python examples/generate_text.py -o smollm.pte
    python benchmarks/decode.py smollm.pte [--threads 2]

Each token reads every weight once, so the limit is how often a plain sum can read as many bytes as the file has.
"""

import argparse
from pathlib import Path

import torch
from machine import median_milliseconds, stock_runtime

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    for file in options.files:
        program = stock_runtime(options.threads).load_program(file)
        decode, step = program.load_method("decode"), [torch.tensor([[1000]]), torch.tensor([40])]
        data = torch.ones(file.stat().st_size // 4)
        # One after the other: with two threads, each pool would spin through the other's turn.
        decoding = median_milliseconds({"decode": lambda: decode.execute(step)}, 3.0)["decode"]  # noqa: B023
        reading = median_milliseconds({"read": data.sum}, 3.0)["read"]
        print(
            f"{file.name}: {data.nbytes / 1e6:.0f} MB, {1e3 / decoding:.1f} tokens/s; "
            f"memory gives {data.nbytes / reading / 1e6:.1f} GB/s, a limit of {1e3 / reading:.1f} tokens/s"
        )
