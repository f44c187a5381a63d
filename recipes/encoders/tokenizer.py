"""The tokenizer that goes beside a text encoder, which by itself gives the tokens that the model's library does.

The library may lower the case, or put a prompt before each text. A saved tokenizer keeps neither as it is, so each form
that could is saved, loaded again and compared with the library.
"""

import copy
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokenizers import AddedToken, Regex, normalizers, processors
from transformers import PreTrainedTokenizerFast

from ...base.errors import CompileError
from ..checkpoint import Checkpoint
from ..references import SENTENCES

Text = str | tuple[str, str]
Tokenize = Callable[[list[Any]], Mapping[str, Any]]
"""From texts or pairs, the library's padded `input_ids` and `attention_mask`, and any `token_type_ids`."""

TEXTS = (SENTENCES[1], "ÉCOLE  no. 12?\n", SENTENCES[0] * 30)
PAIRS = tuple(zip(TEXTS, (*TEXTS[1:], TEXTS[2])))
_BATCH = 4096


@dataclass(frozen=True)
class EncoderTokenizer:
    tokenizer: Any
    config: Any = None
    """The model's, which has a say in the tokenizer's class. It stays away from one that was given other steps."""
    fewest_tokens: int = 1
    """An input with fewer has lost its prompt."""

    def save_pretrained(self, folder: str, /) -> None:
        self.tokenizer("", truncation=True)  # which puts the length into tokenizer.json, for apps without transformers
        if self.config is not None:
            self.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def reloaded(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return Checkpoint(folder).tokenizer()


def like_the_library(
    tokenizer: Any, config: Any, tokenize: Tokenize, prompt: str, takes_pairs: bool
) -> EncoderTokenizer:
    texts: list[Text] = [*PAIRS] if takes_pairs else [*TEXTS, " a", f"a{''.join(tokenizer.all_special_tokens)} b"]
    if prompt and not takes_pairs:  # the prompt's end may join with whatever token starts the text
        texts += filter(None, tokenizer.batch_decode([[each] for each in range(len(tokenizer))]))
    for form in _forms(tokenizer, config, prompt):
        loaded = form.reloaded()
        batches = [
            texts[:5],
            [""] * (not takes_pairs),
            *(texts[at : at + _BATCH] for at in range(5, len(texts), _BATCH)),
        ]
        if all(_agree(loaded, tokenize, each, form.fewest_tokens) for each in filter(None, batches)):
            return form
    what = "its default prompt" if prompt else "its settings for the tokenizer"
    raise CompileError(f"no tokenizer that can be saved beside the file applies {what} as sentence-transformers does")


def _agree(loaded: Any, tokenize: Tokenize, texts: Sequence[Text], fewest: int) -> bool:
    expected, got = tokenize(list(texts)), loaded(list(texts), truncation=True)
    for at, mask in enumerate(expected["attention_mask"].bool()):
        for name in expected.keys() & {"input_ids", "token_type_ids"}:
            is_refused = len(got["input_ids"][at]) < fewest
            if not is_refused and (name not in got or got[name][at] != expected[name][at, mask].tolist()):
                return False
    return True


def _forms(tokenizer: Any, config: Any, prompt: str) -> Iterator[EncoderTokenizer]:
    if not prompt:
        yield EncoderTokenizer(tokenizer, config)
    if not tokenizer.is_fast:
        return
    if not prompt:
        yield EncoderTokenizer(_plain(tokenizer))
        return
    for each in dict.fromkeys([prompt, prompt.rstrip(" ")]):  # some tokenizers put a space before every text
        yield EncoderTokenizer(_with_tokens_in_front(_plain(tokenizer), each))
    fewest = tokenizer.num_special_tokens_to_add() + 2
    yield EncoderTokenizer(_with_text_in_front(_plain(tokenizer), prompt), fewest_tokens=fewest)


def _plain(tokenizer: Any) -> Any:
    """The class of a model's own tokenizer builds its steps anew when it loads. This one takes them from the file."""
    names = "model_max_length", "model_input_names", "padding_side", "truncation_side", "split_special_tokens"
    settings = {name: getattr(tokenizer, name) for name in names} | tokenizer.special_tokens_map
    return PreTrainedTokenizerFast(tokenizer_object=copy.deepcopy(tokenizer.backend_tokenizer), **settings)


def _with_tokens_in_front(tokenizer: Any, prompt: str) -> Any:
    coded = tokenizer(tokenizer.pad_token or "a")
    own = [at for at, each in enumerate(coded.sequence_ids()) if each is not None]
    before = coded.input_ids[: own[0]] + tokenizer(prompt, add_special_tokens=False).input_ids
    parts = {"before": before, "after": coded.input_ids[own[-1] + 1 :]}
    tokens = [{"id": name, "ids": ids, "tokens": tokenizer.convert_ids_to_tokens(ids)} for name, ids in parts.items()]
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing("before $A after", None, tokens)
    return tokenizer


def _with_text_in_front(tokenizer: Any, prompt: str) -> Any:
    """Added tokens are looked for after normalizing, or the text that follows each would get the prompt again.

    They are then normalized too, and must stay without it. So does an empty text, which no normalizer sees.
    """
    backend, added = tokenizer.backend_tokenizer, tokenizer.added_tokens_decoder.values()
    any_added = "|".join(re.escape(each.content) for each in added)
    before_one_alone = Regex(rf"\A{re.escape(prompt)}(?=(?:{any_added})\z)")
    steps = [normalizers.Prepend(prompt), normalizers.Replace(before_one_alone, ""), backend.normalizer]
    backend.normalizer = normalizers.Sequence([each for each in steps if each is not None])
    backend.add_tokens([AddedToken(**each.__getstate__() | {"normalized": True}) for each in added])
    return tokenizer
