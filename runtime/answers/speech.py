"""Transcripts of recordings of any length, by transformers' own decoding round the file."""

import copy
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..generation.audio import waveform_for
from ..generation.transcribing import segments
from .opened import Opened
from .stand_in import StandIn


def ctc_transcripts(file: Opened, recordings: Sequence[Any], *, timestamps: bool = False) -> list[dict[str, Any]]:
    """A long one is read in pieces, each of which overlaps its neighbours by a third."""
    from transformers import AutomaticSpeechRecognitionPipeline  # which takes seconds

    (least, most), rate, extractor = file.sizes(0), file.model.sampling_rate(), copy.copy(file.extractor)
    extractor.do_normalize = False  # the file does that
    model = StandIn(file.config, lambda input_values, **_: file.methods["forward"](input_values[0]), "input_values")
    pipeline: Any = AutomaticSpeechRecognitionPipeline(model, extractor, file.coder.tokenizer, device=model.device)
    piece, found = most - most % file.config.inputs_to_logits_ratio, []
    for recording in recordings:
        if len(waveform := waveform_for(file.model, recording)) < least:
            raise ValueError(f"{recording} is too short: the model takes at least {least / rate:g} s")
        options = {"chunk_length_s": piece / rate} if len(waveform) > most else {}
        found.append(pipeline(waveform.numpy(), **options, return_timestamps="word" if timestamps else None))
    for word in (word for each in found for word in each.get("chunks", ())):
        word["timestamp"] = tuple(map(float, word["timestamp"]))
    return found


def transcripts(
    file: Opened,
    recordings: Sequence[Any],
    *,
    language: str | None = None,
    task: str | None = None,
    timestamps: bool = False,
) -> list[dict[str, Any]]:
    def text(tokens: Any) -> str:
        return file.coder.tokenizer.decode(tokens, skip_special_tokens=True)

    found = []
    for recording in recordings:
        parts = segments(
            file.model, file.methods, file.checkpoint, waveform_for(file.model, recording), language, task, timestamps
        )
        chunks = [{"text": text(x["tokens"]), "timestamp": (_seconds(x["start"]), _seconds(x["end"]))} for x in parts]
        whole = {"text": text([int(token) for each in parts for token in each["tokens"]])}
        found.append(whole | {"chunks": chunks} if timestamps else whole)
    return found


def _seconds(time: Tensor) -> float:
    return round(float(time), 2)
