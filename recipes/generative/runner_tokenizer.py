"""A language model's tokenizer, in the form that ExecuTorch's runners read.

Their loader knows few of the steps that a tokenizer.json may have, and decodes each token by itself. Where that takes
another tokenizer.json, transformers' own lies beside it under a second name, which tokenizer_config.json points to.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Step = dict[str, Any]

_ORIGINAL = "tokenizer.5.0.0.json"
"""transformers takes such a name from `fast_tokenizer_files` if it is of that version or a later one."""
_SEQUENCES = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}
_KNOWN = {
    "normalizer": {"Replace", "Prepend"},
    "pre_tokenizer": {"Split", "Digits", "ByteLevel"},
    "post_processor": {"TemplateProcessing", "ByteLevel"},
    "decoder": {"ByteLevel", "Replace", "ByteFallback", "Fuse"},
}
_LEFT_OUT = {"normalizer": "NFC", "decoder": "Strip"}
"""The runners' NFC takes the accents off letters, and their Strip the space off every word."""


@dataclass(frozen=True)
class RunnerTokenizer:
    tokenizer: Any

    def save_pretrained(self, folder: str, /) -> None:
        self.tokenizer.save_pretrained(folder)
        path, settings = Path(folder, "tokenizer.json"), Path(folder, "tokenizer_config.json")
        if not path.exists():
            return
        original = json.loads(path.read_bytes())
        if changed := {
            part: steps for part, steps in _for_runners(original).items() if steps != _steps(original, part)
        }:
            path.rename(path.with_name(_ORIGINAL))
            _write(path, original | {part: _sequence(part, steps) for part, steps in changed.items()})
            _write(settings, json.loads(settings.read_bytes()) | {"fast_tokenizer_files": [_ORIGINAL]})

    def notes(self) -> Iterator[str]:
        if not self.tokenizer.is_fast:
            yield "the stock runners cannot read this tokenizer: it has no tokenizer.json"
            return
        described = json.loads(self.tokenizer.backend_tokenizer.to_str())
        parts = _for_runners(described).items()
        unknown = [each["type"] for part, steps in parts for each in steps if each["type"] not in _KNOWN[part]]
        if unknown := [*{described["model"]["type"]} - {"BPE"}, *unknown]:
            yield f"the stock runners cannot read this tokenizer: they lack {', '.join(dict.fromkeys(unknown))}"
        elif self.tokenizer("").input_ids:
            yield "give the text runner num_bos=1 for a plain text, as the tokenizer adds special tokens to it"


def _for_runners(described: Step) -> dict[str, list[Step]]:
    found = {
        part: [each for each in _steps(described, part) if each["type"] != _LEFT_OUT.get(part)] for part in _SEQUENCES
    }
    if (steps := found["pre_tokenizer"]) and steps[0]["type"] == "Metaspace":
        found["normalizer"] += _marking_spaces(steps[0])
        steps[:1] = [_before_each(steps[0]["replacement"])] if steps[0]["split"] else []
    found["decoder"] = [
        _replace("String", each["replacement"], " ") if each["type"] == "Metaspace" else each
        for each in found["decoder"]
    ]
    found["post_processor"] = [
        _template(each["cls"], each["sep"]) if each["type"] in ("RobertaProcessing", "BertProcessing") else each
        for each in found["post_processor"]
    ]
    return found


def _marking_spaces(metaspace: Step) -> list[Step]:
    """A text gets a mark in front, unless it starts with one."""
    mark = metaspace["replacement"]
    in_front = [{"type": "Prepend", "prepend": mark}, _replace("Regex", rf"\A{re.escape(mark * 2)}", mark)]
    return [_replace("String", " ", mark), *(in_front if metaspace["prepend_scheme"] != "never" else ())]


def _before_each(mark: str) -> Step:
    word = "{0}?[^{0}]+|{0}".format(re.escape(mark))
    return {"type": "Split", "pattern": {"Regex": word}, "behavior": "Isolated", "invert": False}


def _replace(kind: str, pattern: str, content: str) -> Step:
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def _template(first: tuple[str, int], last: tuple[str, int]) -> Step:
    start, end = ({"SpecialToken": {"id": token, "type_id": 0}} for token, _ in (first, last))
    one, other = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    tokens = {token: {"id": token, "ids": [number], "tokens": [token]} for token, number in (first, last)}
    pair = [start, one, end, other, end]
    return {"type": "TemplateProcessing", "single": [start, one, end], "pair": pair, "special_tokens": tokens}


def _steps(described: Step, part: str) -> list[Step]:
    step = described.get(part)
    if step and step["type"] == "Sequence":
        return [inner for each in step[_SEQUENCES[part]] for inner in _steps({part: each}, part)]
    return [step] if step else []


def _sequence(part: str, steps: list[Step]) -> Step | None:
    return {"type": "Sequence", _SEQUENCES[part]: steps} if steps else None


def _write(path: Path, contents: Step) -> None:
    path.write_text(json.dumps(contents, ensure_ascii=False, indent=2), encoding="utf-8")
