"""The tokenizer beside a language model, in the loader of ExecuTorch's runners and in transformers."""

import pytest
import transformers as t
from pytorch_tokenizers import CppHFTokenizer
from tokenizers import decoders, normalizers, pre_tokenizers, processors

from support.checkpoints import END, byte_tokenizer, pieces_tokenizer
from xdsl_xnnpack.recipes.generative.runner_tokenizer import RunnerTokenizer

TEXTS = ["Over the hill, the café", " the", "  the  end\n"]


def _with(tokenizer, **steps):
    tokenizer = t.PreTrainedTokenizerFast(tokenizer_object=tokenizer.backend_tokenizer)
    for name, step in steps.items():
        setattr(tokenizer.backend_tokenizer, name, step)
    return tokenizer


_START = processors.TemplateProcessing("<end> $A", special_tokens=[("<end>", END)])
TOKENIZERS = {
    "llama": lambda: pieces_tokenizer(add_bos_token=True),
    "no space in front": lambda: pieces_tokenizer(add_prefix_space=False),
    "by words": lambda: _with(
        pieces_tokenizer(),
        pre_tokenizer=pre_tokenizers.Metaspace(),
        decoder=decoders.Sequence([decoders.Metaspace(), decoders.ByteFallback()]),
    ),
    "composing": lambda: _with(byte_tokenizer(), normalizer=normalizers.NFC()),
    "roberta": lambda: _with(byte_tokenizer(), post_processor=processors.RobertaProcessing(*[("<end>", END)] * 2)),
    "start in a sequence": lambda: _with(
        byte_tokenizer(), post_processor=processors.Sequence([processors.ByteLevel(), _START])
    ),
}


@pytest.mark.parametrize("kind", TOKENIZERS)
def test_both_give_the_models_tokens(kind, tmp_path):
    tokenizer, native = TOKENIZERS[kind](), CppHFTokenizer()
    (saved := RunnerTokenizer(tokenizer)).save_pretrained(str(tmp_path))
    native.load(str(tmp_path / "tokenizer.json"))
    starts = sum("num_bos=1" in each for each in saved.notes())
    assert [native.encode(each, starts, 0) for each in TEXTS] == tokenizer(TEXTS).input_ids
    plain = tokenizer("on the hill", add_special_tokens=False).input_ids
    assert "".join(map(native.decode, plain)).lstrip() == "on the hill"

    loaded, texts = t.AutoTokenizer.from_pretrained(tmp_path), [*TEXTS, "cafe\u0301", "a</s>the"]
    assert loaded(texts).input_ids == tokenizer(texts).input_ids
    assert loaded.decode(plain) == tokenizer.decode(plain)


def test_a_step_that_the_runners_lack_is_named():
    (note,) = RunnerTokenizer(_with(byte_tokenizer(), normalizer=normalizers.Lowercase())).notes()
    assert note == "the stock runners cannot read this tokenizer: they lack Lowercase"
