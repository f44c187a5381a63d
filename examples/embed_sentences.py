"""Embed sentences of any length with all-MiniLM-L6-v2, and show how like the first each one is.

python examples/embed_sentences.py "How do I bake bread?" "A sourdough recipe" "Tyre pressure for a bicycle"
"""

import argparse
import time

import torch
from transformers import AutoModel, AutoTokenizer

import xdsl_xnnpack

NAME = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 256
SENTENCES = [
    "How do I run a neural network on a phone?",
    "The soup needs another pinch of salt.",
    "Deploying machine learning models to mobile devices",
    "My telephone bill arrived late, and it was higher than the one before it.",
]


class Embedder(torch.nn.Module):
    """The mean of one sentence's token vectors, at unit length. A lone sentence has no padding, and so no mask."""

    def __init__(self):
        super().__init__()
        self.encoder = AutoModel.from_pretrained(NAME)

    def forward(self, tokens):
        return torch.nn.functional.normalize(self.encoder(tokens).last_hidden_state.mean(1), dim=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--threads", type=int)
    parser.add_argument("-o", "--output", help="also save the .pte here")
    arguments = parser.parse_args()

    tokenizer, embedder = AutoTokenizer.from_pretrained(NAME), Embedder().eval()
    length = torch.export.Dim("length", min=2, max=MOST_TOKENS)
    result = xdsl_xnnpack.compile(embedder, (torch.ones(1, 16, dtype=torch.long),), dynamic_shapes=({1: length},))
    print(result.report, end="\n\n")
    if arguments.output:
        result.save(arguments.output)

    model, query = xdsl_xnnpack.load(result.buffer, threads=arguments.threads), None
    print("likeness  tokens      ms    error  sentence")
    for sentence in arguments.sentences:
        tokens = tokenizer(sentence, truncation=True, max_length=MOST_TOKENS, return_tensors="pt").input_ids
        start = time.perf_counter()
        vector = model(tokens)
        ms = (time.perf_counter() - start) * 1e3
        with torch.no_grad():
            error = (vector - embedder(tokens)).abs().max()
        query = vector if query is None else query
        print(f"{(vector * query).sum():8.3f}  {tokens.shape[1]:6}  {ms:6.1f}  {error:7.1e}  {sentence}")


if __name__ == "__main__":
    main()
