"""The pieces of a generated text add up to what the tokenizer decodes from all of its tokens."""

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import ByT5Tokenizer, PreTrainedTokenizerFast, WhisperTokenizer

from xdsl_xnnpack.runtime.generation.streaming import pieces

TEXT = "a b  é日本語 a🙂\nb"
BYTES = {each: index for index, each in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}


def byte_level():
    backend = Tokenizer(models.BPE(BYTES, []))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    return PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>")


def byte_fallback():
    """As Llama's: a word carries the space before it, but the text starts with none."""
    words = [*(f"<0x{each:02X}>" for each in range(256)), "▁", "a", "b", "▁a", "▁b"]
    vocabulary = {each: index for index, each in enumerate(words)}
    backend = Tokenizer(models.BPE(vocabulary, [("▁", "a"), ("▁", "b")], byte_fallback=True))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    backend.decoder = decoders.Sequence(steps)
    return PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>")


@pytest.mark.parametrize("make", [byte_level, byte_fallback, ByT5Tokenizer])
def test_whole_characters_and_their_spaces(make):
    tokenizer = make()
    tokens = tokenizer.encode(TEXT, add_special_tokens=False)
    found = list(pieces([tokens[0], *[tokenizer.pad_token_id] * 6, *tokens[1:]], tokenizer))
    assert "".join(found) == TEXT and all(found)
    assert "日" in found or not tokenizer.is_fast


def test_a_piece_comes_before_the_next_token_is_asked_for():
    tokenizer = byte_fallback()
    tokens = iter(tokenizer.encode("a b"))
    assert next(pieces(tokens, tokenizer)) == "a" and len(list(tokens)) == 1


@pytest.mark.parametrize("make", [byte_level, byte_fallback])
def test_a_broken_character_spoils_no_other(make):
    tokenizer = make()
    broken = tokenizer.encode("é日")[:-2]
    assert "".join(pieces(broken, tokenizer)) == "é\ufffd"
    assert "".join(pieces(broken + tokenizer.encode(" a b"), tokenizer)) == "é\ufffd a b"


def test_whispers_timestamps_stay_hidden():
    tokenizer = WhisperTokenizer(vocab=BYTES, merges=[])
    tokenizer.add_tokens(["<|0.00|>", "<|name|>"])
    tokens = tokenizer.convert_tokens_to_ids(["<|0.00|>", "a", "<|name|>"])
    assert "".join(pieces(tokens, tokenizer)) == tokenizer.decode(tokens, skip_special_tokens=True) == "a<|name|>"
