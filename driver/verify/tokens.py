"""Comparing what a recipe's file generates with what transformers does.

The file is given transformers' tokens. If it would have picked each of them, it generates the same text by itself.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import torch
from torch import Tensor

from ... import recipes
from ...base.errors import MismatchError
from ...recipes.recipe import Continuation, Recipe
from ...runtime.child import Child, File, RuntimeFailure
from .distance import distance
from .outputs import Verification


def with_tokens(
    verification: Verification,
    recipe: Recipe,
    file: File,
    is_float: bool,
    child: Child,
    progress: Callable[[str], object],
) -> Verification:
    """A quantized file is meant to differ from the float model, so its tokens are only counted."""
    assert recipe.continuations is not None
    progress("generating with transformers")
    with torch.no_grad():
        continuations = recipe.continuations()
    progress("comparing the greedy tokens")
    try:
        found = _logits(child, file, recipe, continuations)
    except RuntimeFailure as failure:
        raise MismatchError(f"generating fails on the runtime: {failure}") from None
    found = list(_scores(recipe, continuations, iter(found)))
    steps = [(number, *step) for each in continuations for number, step in enumerate(zip(each.tokens, each.scores), 1)]
    for logits, (number, token, expected) in zip(found, steps) if is_float else ():
        if finding := _difference(logits, token, expected, verification.tolerance):
            raise MismatchError(f"at generated token {number}, {finding}")
    same = sum(int(logits.argmax()) == token for logits, (_, token, _) in zip(found, steps))
    return replace(verification, tokens=len(steps), same_tokens=same)


def _scores(recipe: Recipe, continuations: Sequence[Continuation], logits: Iterator[Tensor]) -> Iterator[Tensor]:
    """The file's logits after the saved penalties, as `generate` applies them."""
    from ...runtime.generation.rules import Rules

    for each in continuations:
        has_encoder, opening = recipe.task != recipes.TEXT_GENERATION, sum(score is None for score in each.scores)
        start = [recipe.constants["decoder_start_token_id"]] if has_encoder else each.given[0].tolist()
        start, tokens = start + each.tokens[:opening], each.tokens[opening:]
        source = each.given if has_encoder else None
        rules = Rules(recipe.generation, recipe.constants["get_vocab_size"], start, source, each.limit, None)
        yield from islice(logits, opening)
        yield from (rules.scores(start + tokens[:count], next(logits)) for count in range(len(tokens)))


def _difference(logits: Tensor, token: int, expected: Tensor | None, tolerance: float) -> str | None:
    """Where the logits agree, another token can only win a tie."""
    if expected is None:
        picked = int(logits.argmax())
        return None if picked == token else f"the file picks {picked} and transformers {token}"
    error = distance(logits, expected)
    return (
        None
        if error <= tolerance
        else f"the logits differ from transformers' by {error:.2g} (tolerance {tolerance:.2g})"
    )


def _logits(child: Child, file: File, recipe: Recipe, continuations: Sequence[Continuation]) -> list[Tensor]:
    """For each generated token. The inputs follow one another with no reset, as a runner has them."""
    calls, wanted = [], []
    if recipe.task == recipes.TEXT_GENERATION:
        for each in continuations:
            start, generated = 0, torch.tensor([each.tokens]).split(1, 1)
            for tokens in (*each.given.split(recipe.constants["get_max_seq_len"], 1), *generated[:-1]):
                calls.append(("forward", [tokens, torch.tensor([start])]))
                start += tokens.shape[1]
            wanted += range(len(calls) - len(generated), len(calls))
    else:
        inputs = [[each.given] for each in continuations]
        for method in ["forward"] * (recipe.task == recipes.SPEECH_TO_TEXT) + [recipes.ENCODER]:
            inputs = child.run_in_order(file, [(method, each) for each in inputs])
        for each, (encoded,) in zip(continuations, inputs):
            tokens = [recipe.constants["decoder_start_token_id"], *each.tokens[:-1]]
            calls += [
                (recipes.DECODER, [torch.tensor([[t]]), encoded, torch.tensor([at])]) for at, t in enumerate(tokens)
            ]
        wanted = range(len(calls))
    results = child.run_in_order(file, calls)
    return [results[at][0][0] for at in wanted]
