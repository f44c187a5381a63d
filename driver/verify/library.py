"""Comparing a recipe's file with the model's own library."""

from collections.abc import Callable
from dataclasses import replace

import torch

from ...base.errors import MismatchError
from ...base.torch_internals import tree_leaves
from ...recipes.recipe import Recipe
from ...runtime.child import Child, File, RuntimeFailure
from .distance import distance
from .outputs import Verification
from .tokens import with_tokens


def with_library(
    verification: Verification,
    recipe: Recipe,
    file: File,
    is_float: bool,
    child: Child,
    progress: Callable[[str], object],
) -> Verification:
    """A quantized file is meant to differ from the float model, so its distance is only reported."""
    if recipe.continuations is not None:
        return with_tokens(verification, recipe, file, is_float, child, progress)
    if recipe.answers is None:
        return verification
    progress("running the model's own library")
    with torch.no_grad():
        answers = recipe.answers()
    if not answers:
        return verification
    library, tolerance = answers[0].library, verification.tolerance
    try:
        found = child.run_in_order(file, [(each.method, list(each.inputs)) for each in answers])
    except RuntimeFailure as failure:
        raise MismatchError(f"an input that {library} takes fails on the runtime: {failure}") from None
    errors = [max(map(distance, got, tree_leaves(each.output))) for got, each in zip(found, answers)]
    for error, each in zip(errors, answers) if is_float else ():
        if not error <= tolerance:
            how = f"by {error:.2g} (tolerance {tolerance:.2g})"
            raise MismatchError(f"for {each.about}, the file differs from {library} {how}")
    return replace(verification, library=library, library_error=max(errors))
