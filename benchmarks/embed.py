"""Embedding 256 sentences of mixed lengths on one thread, from the texts on, beside sentence-transformers on ONNX.

    pip install --target peers --no-deps optimum-onnx "optimum<2.2" "transformers<4.58" "huggingface_hub<1" \\
        "tokenizers<0.23" "sentence-transformers<6"
    python benchmarks/embed.py peers [--publish]

The ONNX back end needs an older transformers, so it lies in a folder of its own and runs in another process. Run this
with nothing else running.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import accuracy
import machine
import presentation
import torch

import xdsl_xnnpack

COUNT, BATCH = 256, 32
ONNX = "Xenova/all-MiniLM-L6-v2"
PEER = """
import json, sys
import onnxruntime, torch
from sentence_transformers import SentenceTransformer, models

torch.set_num_threads(1)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
settings = {"session_options": options, "provider": "CPUExecutionProvider", "file_name": "onnx/model.onnx"}
first = models.Transformer(sys.argv[1], max_seq_length=256, backend="onnx", model_args=settings)
model = SentenceTransformer(modules=[first, models.Pooling(384), models.Normalize()], device="cpu")
texts = json.loads(input())
print(json.dumps(model.encode(texts).tolist()), flush=True)
for line in sys.stdin:
    model.encode(texts, batch_size=int(line))
    print(flush=True)
"""
"""all-MiniLM-L6-v2's steps round its published ONNX file. It answers each batch size when it has encoded the texts."""


def sentences() -> list[str]:
    torch.manual_seed(0)  # for the order of the paragraphs
    found = [each for text in accuracy.paragraphs() for each in re.split(r"(?<=\.) ", text)]
    return list(dict.fromkeys(found))[:COUNT]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peers", type=Path, help="the folder with sentence-transformers' ONNX back end")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--publish", action="store_true", help="rewrite the table in docs/")
    options = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    texts, command = sentences(), [sys.executable, "-W", "ignore", "-c", PEER, ONNX]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(options.peers)}, **pipes) as peer,
        tempfile.TemporaryDirectory() as folder,
    ):

        def ask(line: object) -> str:
            print(line, file=peer.stdin, flush=True)
            return peer.stdout.readline() or sys.exit("sentence-transformers has failed")

        expected = torch.tensor(json.loads(ask(json.dumps(texts))))
        runners = {f"sentence-transformers on ONNX, batches of {size}": partial(ask, size) for size in (BATCH, 8)}
        for kernels in ("stock", "generated"):
            file = Path(folder, f"{kernels}.pte")
            xdsl_xnnpack.compile(f"hf:{accuracy.MINILM}", batch=BATCH, kernels=kernels).save(file)
            library = file.with_suffix(".kernels") if kernels == "generated" else None
            runners[f"{kernels} kernels"] = ours = partial(
                xdsl_xnnpack.Predictor(file, threads=1, kernels=library), texts
            )
            torch.testing.assert_close(ours(), expected, atol=1e-5, rtol=0)
        lengths = [len(each["input_ids"]) for each in ours.func._file.coder.tokens(texts)]
        times = machine.median_milliseconds(runners, options.seconds, least=3)
    usual = next(iter(times.values()))
    rows = [[name, f"{each:,.0f}", f"{usual / each:.2f}"] for name, each in times.items()]
    heading = (
        f"{len(texts)} sentences of {min(lengths)} to {max(lengths)} tokens, {sum(lengths):,} in all, in float32 on "
        f"one thread of {machine.cpu_name()}."
    )
    print(page := f"{heading}\n\n{presentation.markdown(['all-MiniLM-L6-v2', 'ms', 'speed'], rows)}")
    if options.publish:
        presentation.replace_section("benchmarks/embed.py", page, "recipes.md")


if __name__ == "__main__":
    main()
