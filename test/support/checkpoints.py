"""Folders with tiny random models, as transformers saves them."""

import json
import string

import torch
import transformers as t
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

VOCABULARY, END = 258, 256
_SIZES = dict(vocab_size=VOCABULARY, hidden_size=64, intermediate_size=64, num_hidden_layers=2, num_attention_heads=4)
_TOKENS = dict(bos_token_id=END, eos_token_id=END, pad_token_id=END + 1)
_DECODER = dict(_SIZES, **_TOKENS, num_key_value_heads=2, initializer_range=0.1)
_MIXED = dict(sliding_window=8, layer_types=["sliding_attention", "full_attention"])
_LONG_ROPE = dict(rope_type="longrope", short_factor=[1.5] * 8, long_factor=[4.0] * 8, rope_theta=1e4)

LANGUAGE_MODELS = {
    "llama": lambda: t.LlamaConfig(**_DECODER, tie_word_embeddings=True),
    "qwen": lambda: t.Qwen3Config(**_DECODER, **_MIXED, use_sliding_window=True, head_dim=8),
    "gemma": lambda: t.Gemma2Config(**_DECODER, **_MIXED, head_dim=16, attn_logit_softcapping=0.5),
    "phi": lambda: t.Phi3Config(**_DECODER, max_position_embeddings=8192, rope_parameters=dict(_LONG_ROPE)),
    "mistral": lambda: t.MistralConfig(**{**_DECODER, "num_key_value_heads": 1}, sliding_window=8),
    "gpt2": lambda: t.GPT2Config(
        vocab_size=VOCABULARY, n_embd=32, n_layer=2, n_head=2, initializer_range=0.1, **_TOKENS
    ),
    "mixtral": lambda: t.MixtralConfig(**{**_DECODER, "num_hidden_layers": 1}, num_local_experts=3),
}


def bert_config(**more):
    return t.BertConfig(**_SIZES, max_position_embeddings=40, initializer_range=0.1, **more)


def byte_tokenizer(merges=(), **more):
    """One token for each byte. What is merged takes the place of the last ones."""
    letters = [*sorted(pre_tokenizers.ByteLevel.alphabet())[: END - len(merges)], *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE({letter: at for at, letter in enumerate(letters)}, list(merges)))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.add_special_tokens(["<end>", "<pad>"])
    return t.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>", pad_token="<pad>", **more)


def word_tokenizer(**more):
    """BERT's kind, which keeps capitals."""
    letters = string.ascii_letters + ".,:?"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", *letters, *(f"##{each}" for each in letters)]
    return t.BertTokenizer({each: at for at, each in enumerate(pieces)}, do_lower_case=False, **more)


def pieces_tokenizer(**more):
    """SentencePiece's kind, which marks the start of a word."""
    merges = [("▁", "t"), ("h", "e"), ("▁t", "he"), ("▁", "▁")]
    in_bytes = [f"<0x{each:02X}>" for each in "é\n".encode()]
    pieces = ["<unk>", "<s>", "</s>", "▁", *string.ascii_letters, *".,", *in_bytes, *map("".join, merges)]
    return t.LlamaTokenizer({each: at for at, each in enumerate(pieces)}, merges, **more)


def edit(path, **settings):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


def saved(folder, auto_class, config, *companions, dtype=torch.float32):
    """Gives the model, in float32."""
    torch.manual_seed(0)
    model = auto_class.from_config(config).to(dtype)
    for each in (model, *companions):
        each.save_pretrained(folder)
    return auto_class.from_pretrained(folder, dtype=torch.float32)
