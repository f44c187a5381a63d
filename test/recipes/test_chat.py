"""A conversation, whose cache stays filled between its turns."""

import io

import pytest
import torch
import transformers as t
from hypothesis import given
from hypothesis import strategies as st

import xdsl_xnnpack
from support.checkpoints import END, VOCABULARY, byte_tokenizer, saved
from xdsl_xnnpack.runtime.generation.stopping import before_stop

_TURN = "[{{ m.role[0] }}]{{ CONTENT }}<end>"
TEMPLATE = "{% for m in messages %}" + _TURN + "{% endfor %}{% if add_generation_prompt %}[a]{% endif %}"
CONTEXT, REPLY = 260, 6


def _tokenizer(content="m.content", **more):
    return byte_tokenizer(chat_template=TEMPLATE.replace("CONTENT", content), **more)


@pytest.fixture(scope="module", params=["full_attention", "conv"])
def talker(request, tmp_path_factory):
    """A model that writes only letters, and its file. With a convolution it cannot go back."""
    folder, tokenizer = tmp_path_factory.mktemp("talker"), _tokenizer()
    sizes = dict(hidden_size=32, intermediate_size=32, num_attention_heads=2, num_key_value_heads=2)
    layers = dict(num_hidden_layers=2, layer_types=[request.param, "full_attention"], tie_word_embeddings=False)
    config = t.Lfm2Config(**sizes, **layers, vocab_size=VOCABULARY, eos_token_id=END, initializer_range=0.3)
    model = saved(folder, t.AutoModelForCausalLM, config, tokenizer)
    letters = [tokenizer.decode([each]) for each in range(VOCABULARY)]
    model.lm_head.weight.data[~torch.tensor([each.isascii() and each.isalpha() for each in letters])] = 0
    model.save_pretrained(folder)
    xdsl_xnnpack.compile(folder, context=CONTEXT).save(folder / "m.pte")
    return model, folder / "m.pte"


@pytest.fixture
def read(monkeypatch):
    """The number of tokens in each call of a file."""
    counts, call = [], xdsl_xnnpack.Model.__call__

    def counting(model, tokens, position):
        counts.append(tokens.shape[1])
        return call(model, tokens, position)

    monkeypatch.setattr(xdsl_xnnpack.Model, "__call__", counting)
    return counts


def _expected(model, tokenizer, messages):
    coded = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    return tokenizer.decode(model.generate(**coded, max_new_tokens=REPLY)[0, coded.input_ids.shape[1] :])


def test_the_tenth_turn_reads_only_its_own_tokens(talker, read):
    model, path = talker
    chat = xdsl_xnnpack.Chat(path, system="Be brief.", max_tokens=REPLY)
    for turn in range(10):
        read.clear()
        reply = "".join(generation := chat(f"q{turn}"))
        assert reply == _expected(model, _tokenizer(), chat.messages[:-1])
    own = len(_tokenizer()(f"{chat.messages[-3]['content'][-1]}<end>[u]q9<end>[a]").input_ids)
    assert read == [own, *[1] * (REPLY - 1)] and generation.input_tokens == own
    assert chat.messages[0] == {"role": "system", "content": "Be brief."} and len(chat.messages) == 21


def test_a_reply_is_not_read_again_where_the_tokenizer_would_spell_it_otherwise(talker, tmp_path):
    reply = "".join(xdsl_xnnpack.Chat(talker[1], max_tokens=REPLY)("one"))
    _tokenizer(merges=[tuple(reply[1:3])]).save_pretrained(tmp_path)
    chat = xdsl_xnnpack.Chat(talker[1], max_tokens=REPLY, tokenizer=tmp_path)
    assert "".join(chat("one")) == reply and chat("1").input_tokens == len("x.[u]1.[a]")


def test_turns_that_the_template_writes_anew(talker, tmp_path):
    tokenizer = _tokenizer("m.content if loop.last else m.content[:2]")
    tokenizer.save_pretrained(tmp_path)
    chat = xdsl_xnnpack.Chat(talker[1], max_tokens=REPLY, tokenizer=tmp_path)
    for text in ("first", "second", "third"):
        assert "".join(chat(text)) == _expected(talker[0], tokenizer, chat.messages[:-1])


def test_a_stop_string_a_reply_left_unread_and_a_message_that_does_not_fit(talker):
    model, path = talker
    whole = _expected(model, _tokenizer(), [{"role": "user", "content": "one"}])
    chat = xdsl_xnnpack.Chat(path, stop=["?", whole[2:5]], max_tokens=REPLY)
    generation = chat("one")
    assert "".join(generation) == whole[: whole.index(whole[2:5])] and generation.is_finished
    first_piece, before = next(chat("two")), chat.messages
    with pytest.raises(ValueError, match=r"the conversation has .* tokens, and the file's context has room for 259"):
        chat("a" * CONTEXT)
    assert chat.messages == before and before[-1]["content"] == first_piece
    assert "".join(chat("three")) == _expected(model, _tokenizer(), chat.messages[:-1]).partition(whole[2:5])[0]


@given(st.lists(st.text("ab", max_size=3), max_size=6), st.text("ab", min_size=1, max_size=4))
def test_a_stop_string_across_pieces(pieces, stop):
    assert "".join(before_stop(pieces, [stop])) == "".join(pieces).partition(stop)[0]


def test_the_command(talker, command, monkeypatch, tmp_path):
    chat = xdsl_xnnpack.Chat(talker[1], system="S", max_tokens=REPLY)
    expected = ["".join(chat(each)) for each in ("Hé", "two")]
    monkeypatch.setattr("sys.stdin", io.StringIO("\ufeffHé\r\n\r\ntwo\r\n"))
    code, out, err = command(f"chat {talker[1]} --system S --max-tokens {REPLY}")
    assert (code, out.splitlines()) == (0, expected) and err.count("generated") == 2

    byte_tokenizer().save_pretrained(tmp_path / "plain")
    _tokenizer("raise_exception('no system role')").save_pretrained(tmp_path / "strict")
    for options, message in (
        (f"--tokenizer {tmp_path}/plain", "the model has no chat template"),
        (f"--tokenizer {tmp_path}/strict", "chat template refuses these messages: no system role"),
        ("--stop ''", "each stop string must be"),
    ):
        monkeypatch.setattr("sys.stdin", io.StringIO("one\n"))
        code, out, err = command(f"chat {talker[1]} {options}")
        assert (code, out) == (1, "") and message in err
