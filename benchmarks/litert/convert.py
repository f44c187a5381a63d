"""Converts a .pt2 to a .tflite. It runs in an environment of its own, as LiteRT's converter pins an old xdsl.

python convert.py MODEL.pt2 MODEL.tflite

Prints the seconds that converting took, without imports and start-up.
"""

import sys
import time

import litert_torch
import torch


def main() -> None:
    source, output = sys.argv[1:]
    program = torch.export.load(source)
    litert_torch.convert(torch.nn.Linear(2, 2).eval(), (torch.ones(1, 2),))
    start = time.perf_counter()
    litert_torch.convert(program.module(), program.example_inputs[0]).export(output)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
