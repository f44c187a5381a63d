"""For each kind of answer, figures on a file's answers and those of its original."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

Figures = dict[str, float]
_LEAST_OVERLAP = 0.5
"""Of two boxes that count as the same: their intersection over their union."""


def of_vectors(got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    cosines = cosine_similarity(torch.stack([*got]).double(), torch.stack([*expected]).double())
    return {"mean cosine similarity": float(cosines.mean()), "least cosine similarity": float(cosines.min())}


def of_scores(got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    own, wanted = np.ravel(got), np.ravel(expected)
    figures = {"mean difference of the scores": float(np.abs(own - wanted).mean())}
    if len(own) > 1:
        alike = sum(
            int((np.sign(own[:at] - own[at]) == np.sign(wanted[:at] - wanted[at])).sum()) for at in range(len(own))
        )
        figures["agreement of the order of two scores"] = alike / (len(own) * (len(own) - 1) / 2)
    return figures


def of_labels(got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    best = [(own[0], wanted[0]) for own, wanted in zip(got, expected)]
    return {
        "agreement of the best label": fmean(own["label"] == wanted["label"] for own, wanted in best),
        "mean difference of the best score": fmean(abs(own["score"] - wanted["score"]) for own, wanted in best),
    }


def of_entities(got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    own, wanted = (
        {(at, each["entity_group"], each["start"], each["end"]) for at, found in enumerate(texts) for each in found}
        for texts in (got, expected)
    )
    return _of_findings("entities", len(own & wanted), len(own), len(wanted))


def of_answers(got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    return {"agreement of the answers": fmean(own["answer"] == each["answer"] for own, each in zip(got, expected))}


def of_boxes(got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    shared = 0
    for own, wanted in zip(got, expected):
        unmatched = [*own]
        for each in wanted:
            overlaps = [_overlap(each["box"], other["box"]) * (each["label"] == other["label"]) for other in unmatched]
            if max(overlaps, default=0) >= _LEAST_OVERLAP:
                del unmatched[int(np.argmax(overlaps))]
                shared += 1
    return _of_findings("boxes", shared, sum(map(len, got)), sum(map(len, expected)))


def _overlap(one: dict[str, int], other: dict[str, int]) -> float:
    def area(*boxes: dict[str, int]) -> int:
        """Of their intersection, with the last row and column."""
        sides = (min(x[f"{axis}max"] for x in boxes) - max(x[f"{axis}min"] for x in boxes) + 1 for axis in "xy")
        return int(np.prod([max(each, 0) for each in sides]))

    return area(one, other) / max(area(one) + area(other) - area(one, other), 1)


def _of_findings(name: str, shared: int, own: int, wanted: int) -> Figures:
    agreement = 2 * shared / (own + wanted) if own + wanted else 1.0
    return {f"agreement of the {name} (F1)": agreement, f"{name} found": own, f"{name} that the original finds": wanted}


def of_masks(got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    def agreement(own: Any, wanted: Any) -> float:
        same = [one["mask"] & other["mask"] for one in own for other in wanted if one["label"] == other["label"]]
        return sum(int(each.sum()) for each in same) / own[0]["mask"].numel()

    return {"agreement of the pixels' labels": fmean(map(agreement, got, expected))}


def of_depths(got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    maps = [(own["predicted_depth"], wanted["predicted_depth"]) for own, wanted in zip(got, expected)]
    errors = (float((own - wanted).abs().mean() / wanted.abs().mean().clamp(min=1e-30)) for own, wanted in maps)
    return {"mean difference over the mean depth": fmean(errors)}


def of_transcripts(got: Sequence[Any], expected: Sequence[Any]) -> Figures:
    own, wanted = ([each["text"] for each in transcripts] for transcripts in (got, expected))
    return {"word error rate against the original": word_error_rate(own, wanted)}


def word_error_rate(texts: Sequence[str], truths: Sequence[str]) -> float:
    """Words that are changed, added or left out, over the true ones. Case and punctuation do not count."""
    own, wanted = ([re.findall(r"\w+(?:'\w+)*", text.casefold()) for text in each] for each in (texts, truths))
    return sum(map(_edits, own, wanted)) / max(sum(map(len, wanted)), 1)


def _edits(words: Sequence[str], wanted: Sequence[str]) -> int:
    """Levenshtein's distance, a row at a time."""
    row = steps = np.arange(len(wanted) + 1)
    others = np.array(wanted, dtype=str)
    for word in words:
        without_insertions = np.minimum(row + 1, np.r_[row[0] + 1, row[:-1] + (others != word)])
        row = np.minimum.accumulate(without_insertions - steps) + steps
    return int(row[-1])
