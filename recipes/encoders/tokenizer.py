"""The tokenizer that goes beside a text encoder, which by itself gives the tokens that the model's library does.

The library may lower the case, or put a prompt before each text. A saved tokenizer keeps neither as it is, so each form
that could is saved, loaded again and compared with the library.
"""

import copy
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, normalizers, processors
from transformers import PreTrainedTokenizerFast

from ...base.errors import CompileError
from ..references import SENTENCES
from .coder import PROMPTS, WITHOUT_PROMPT, Coder, Prompting, Text, Tokens
from .word_tokenizer import WordTokenizer

Tokenize = Callable[..., Mapping[str, Any]]
"""From texts or pairs and a `prompt`, the library's padded `input_ids`, `attention_mask` and any `token_type_ids`."""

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
    prompting: Prompting = field(default_factory=Prompting)
    without_prompt: "EncoderTokenizer | None" = None
    """For the other prompts, if this one applies the default."""

    def save_pretrained(self, folder: str, /) -> None:
        if not isinstance(self.tokenizer, WordTokenizer):
            self.tokenizer("", truncation=True)  # which puts the length into tokenizer.json, for an app's tokenizer
            self.tokenizer.init_kwargs["padding_side"] = self.tokenizer.padding_side  # the library may have changed it
        if self.config is not None:
            self.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        if self.without_prompt:
            self.without_prompt.save_pretrained(str(Path(folder, WITHOUT_PROMPT)))
        self.prompting.save_pretrained(folder)

    @contextmanager
    def reloaded(self) -> Iterator[Coder]:
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            yield Coder.read(Path(folder))

    def notes(self) -> Iterator[str]:
        if self.prompting.chat is not None:
            yield f"put each text through the tokenizer's chat template, with the keywords in {PROMPTS}"
        if self.prompting.default:
            yield f"the tokenizer does not apply the default prompt; take {self.prompting.default!r} from {PROMPTS}"


def like_the_library(
    tokenizer: Any, config: Any, tokenize: Tokenize, prompting: Prompting, takes_pairs: bool
) -> EncoderTokenizer:
    """An embedder's tokenizer applies the default prompt by itself. That of pairs or chats cannot."""
    texts: list[Text] = [*PAIRS] if takes_pairs else [*TEXTS, " a", f"a{''.join(tokenizer.all_special_tokens)} b"]
    batches = [texts] if takes_pairs else [texts, [""]]
    plain = [EncoderTokenizer(tokenizer, config, prompting=prompting)]
    plain += [EncoderTokenizer(_plain(tokenizer), prompting=prompting)] if tokenizer.is_fast else []
    what = "its settings for the tokenizer" if prompting.chat is None else "its chat template"
    prompts = {name: each for name, each in prompting.prompts.items() if each}
    prompt = prompts.get(prompting.default or "", "")
    saved = _first_that_agrees(plain, tokenize, batches, {None: prompt, **prompts}, what)
    if not prompt or takes_pairs or prompting.chat is not None:
        return saved
    # The prompt's end may join with whatever token starts the text.
    starts = [*filter(None, tokenizer.batch_decode([[each] for each in range(len(tokenizer))]))]
    batches += [starts[at : at + _BATCH] for at in range(0, len(starts), _BATCH)]
    form = _first_that_agrees(_prompted(tokenizer, prompt), tokenize, batches, {None: prompt}, "its default prompt")
    without_prompt = replace(saved, prompting=Prompting())
    return replace(form, prompting=replace(prompting, default=None), without_prompt=without_prompt)


def _first_that_agrees(
    forms: Iterable[EncoderTokenizer],
    tokenize: Tokenize,
    batches: Sequence[Sequence[Text]],
    prompts: Mapping[str | None, str],
    what: str,
) -> EncoderTokenizer:
    for form in forms:
        with form.reloaded() as coder:
            cases = ((texts, name, prompt) for texts in batches for name, prompt in prompts.items())
            if all(
                _agree(coder.tokens(texts, name), tokenize(list(texts), prompt=prompt), form.fewest_tokens)
                for texts, name, prompt in cases
            ):
                return form
    raise CompileError(f"no tokenizer that can be saved beside the file applies {what} as sentence-transformers does")


def _agree(rows: Sequence[Tokens], expected: Mapping[str, Any], fewest: int) -> bool:
    for at, got in enumerate(rows):
        mask = expected["attention_mask"][at].bool() if "attention_mask" in expected else slice(None)
        for name in expected.keys() & {"input_ids", "token_type_ids"}:
            is_refused = len(got["input_ids"]) < fewest
            if not is_refused and got.get(name) != expected[name][at, mask].tolist():
                return False
    return True


def _prompted(tokenizer: Any, prompt: str) -> Iterator[EncoderTokenizer]:
    if not tokenizer.is_fast:
        return
    for each in dict.fromkeys([prompt, prompt.rstrip(" ")]):  # some tokenizers put a space before every text
        yield EncoderTokenizer(_with_tokens_in_front(_plain(tokenizer), each))
    fewest = tokenizer.num_special_tokens_to_add() + 2
    yield EncoderTokenizer(_with_text_in_front(_plain(tokenizer), prompt), fewest_tokens=fewest)


def _plain(tokenizer: Any) -> Any:
    """The class of a model's own tokenizer builds its steps anew when it loads. This one takes them from the file."""
    names = "model_max_length", "model_input_names", "padding_side", "truncation_side", "split_special_tokens"
    settings = {name: getattr(tokenizer, name) for name in (*names, "chat_template")} | tokenizer.special_tokens_map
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
