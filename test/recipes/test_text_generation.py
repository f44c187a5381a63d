"""Language models, from a folder to a file that a runner drives."""

import json
import math
import os
import subprocess
import sys
import tempfile
from functools import partial

import pytest
import torch
import transformers as t

import xdsl_xnnpack
from support import assert_close, devices, instructions, run_file
from support.checkpoints import END, LANGUAGE_MODELS, VOCABULARY, byte_tokenizer, saved
from xdsl_xnnpack import CompileError, MismatchError
from xdsl_xnnpack.decide.for_recipes import divergence
from xdsl_xnnpack.recipes.tasks import prepare
from xdsl_xnnpack.transforms.quantization.moments import Sums
from xdsl_xnnpack.transforms.quantization.samples import carried_moments
from xdsl_xnnpack.transforms.rewrite import PatternPass, Patterns

CONTEXT = 200


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    """The folder, the model and its file."""
    folder = tmp_path_factory.mktemp("llama")
    model = saved(folder, t.AutoModelForCausalLM, LANGUAGE_MODELS["llama"](), byte_tokenizer())
    xdsl_xnnpack.compile(folder, context=CONTEXT).save(folder / "llama.pte")
    return folder, model, folder / "llama.pte"


@pytest.mark.parametrize("family", LANGUAGE_MODELS)
def test_each_family_picks_the_tokens_of_transformers(family, tmp_path):
    """The first prompt is longer than a chunk and a window together, so it goes round the ring."""
    saved(tmp_path, t.AutoModelForCausalLM, LANGUAGE_MODELS[family](), dtype=torch.bfloat16)
    result = xdsl_xnnpack.compile(tmp_path, context=CONTEXT)
    verification = result.verify()
    assert verification.same_tokens == verification.tokens == 32 and verification.error < 1e-5
    (method,) = result.report.methods
    assert "aten::clone.out" not in method.kernels or family == "mixtral", "a cache is copied"
    assert any(op.op == "prim.subview" for op in method.ops) and not method.unchecked


@pytest.mark.devices("app", "cortex-a53", "sme", "runtime-1.4")
def test_a_quantized_model_in_an_app(device, llama):
    """4 bits for the large layers, 8 for keys and values, and a cache in f16."""
    folder, model, _ = llama
    keywords = {"target": devices.current.target, "runtime": devices.current.runtime}
    result = xdsl_xnnpack.compile(folder, context=CONTEXT, quantize="int4", **keywords)
    assert {each.scheme for each in result.report.layers} == {"int4-rotated", "int4"}
    tokens = torch.randint(VOCABULARY, (1, 12))
    calls = [(tokens[:, :11], torch.tensor([0])), (tokens[:, 11:], torch.tensor([11]))]
    got, want = torch.cat([logits for (logits,) in run_file(result.buffer, calls)]), model(tokens).logits[0, -2:]
    assert (got - want).norm() / want.norm() < 0.4  # random weights have no structure that rounding could keep
    if device == "app":
        assert result.verify().quantized_nodes
        assert xdsl_xnnpack.compile(folder, context=CONTEXT, quantize=result.plan).buffer == result.buffer


def test_auto_bounds_the_divergence_of_the_next_token(llama):
    logits = torch.tensor([[0.0, 0.0, -torch.inf]])
    assert divergence(logits + 7, logits) == pytest.approx(0, abs=1e-12)
    assert divergence(torch.tensor([[0.25, 0.75, 0.0]]).log(), logits) == pytest.approx(math.log(4 / 3) / 2)
    texts = ["one", "two words", "and then three", "four of them here"]
    keywords = {"context": 32, "calibration": texts, "optimize": "size", "max_error": 0.5}
    assert "on the runtime, the metric is" in str(xdsl_xnnpack.compile(llama[0], quantize="auto", **keywords).report)


def test_importing_first_gives_the_same_file(llama, tmp_path):
    folder, path = llama[0], tmp_path / "model.mlir"
    direct = xdsl_xnnpack.compile(folder, context=200, quantize="int4")
    xdsl_xnnpack.save_ir(xdsl_xnnpack.import_model(folder, context=200, quantize="int4"), path)
    assert xdsl_xnnpack.compile(path).buffer == direct.buffer
    late = xdsl_xnnpack.compile(xdsl_xnnpack.import_model(folder, context=200), quantize="int4")
    assert "was imported without `quantize`" in str(late.report) and "imported without" not in str(direct.report)


def test_a_layer_with_huge_inputs_keeps_eight_bits(tmp_path):
    """One channel marks a few tokens, and one neuron of the first layer answers to it."""
    model = saved(tmp_path, t.AutoModelForCausalLM, LANGUAGE_MODELS["llama"]())
    layer, table = model.model.layers[0], model.get_input_embeddings().weight
    with torch.no_grad():
        table[:, 0] = (torch.arange(VOCABULARY) < 4) * table.max()
        layer.self_attn.o_proj.weight[0] = 0
        layer.mlp.gate_proj.weight[0, 0] = layer.mlp.up_proj.weight[0, 0] = 30
    model.save_pretrained(tmp_path)
    result = xdsl_xnnpack.compile(tmp_path, context=32, quantize="int4")
    schemes = [each.scheme for each in result.report.layers if "down_proj" in each.name]
    assert schemes == ["int8-dynamic", "int4-rotated"]


def test_a_layer_at_a_time_gives_the_moments_of_its_inputs_and_tells_the_time_left(llama):
    (folder, model, _), shown, inputs = llama, [], []
    module = xdsl_xnnpack.import_model(folder, context=32, quantize="int4", progress=shown.append)
    for work in ("sampling calibration text from the model", "calibrating 14 layers"):
        assert f"{work}: 100%, about 0 s left" in shown
    texts = prepare(str(folder), None, 32, False, True).language_model.written(96, str)
    with model.model.layers[1].mlp.up_proj.register_forward_pre_hook(lambda _, args: inputs.extend(args)):
        model(texts)
    (sums := Sums()).add(inputs[0].detach().flatten(0, 1))
    found, expected = carried_moments(module)["model.model.layers.1.mlp.up_proj"], sums.moments()
    assert_close(*(torch.tensor(each.covariance[0]) for each in (found, expected)))
    assert_close(*(torch.tensor(each.mean) for each in (found, expected)))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device that is always full")
def test_a_disk_that_fills_while_calibrating(llama, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "wb"))
    with pytest.raises(CompileError, match=r"cannot keep its measurements in .*: No space left .* set TMPDIR"):
        xdsl_xnnpack.compile(llama[0], context=32, quantize="int4")


def test_calibration_as_a_text_file(llama, command, tmp_path):
    (tmp_path / "clean.txt").write_bytes("Ein Bär.\nZwei Bären.\n\nThree bears, and a bowl.\n".encode())
    (tmp_path / "saved.txt").write_bytes("\ufeffEin Bär.\r\nZwei Bären.\r\n\r\nThree bears, and a bowl.\r\n".encode())
    for name in ("clean", "saved"):
        stem = tmp_path / name
        line = f"compile {llama[0]} --context 32 --quantize int4 --calibration {stem}.txt -o {stem}.pte"
        assert "calibrated on 2 batches" in command(line).out
    assert (tmp_path / "clean.pte").read_bytes() == (tmp_path / "saved.pte").read_bytes()


_RUNNER = """
import json, sys
from executorch.extension.llm.runner import GenerationConfig, TextLLMRunner
from xdsl_xnnpack.runtime import internals

with internals.weights_cache(True):
    runner, texts = TextLLMRunner(sys.argv[1], sys.argv[2]), []
    for prompt in sys.argv[3:]:
        texts.append([])
        runner.reset()
        runner.generate(prompt, GenerationConfig(echo=False, temperature=0.0), texts[-1].append)
print(json.dumps(list(map("".join, texts))), file=sys.stderr)
"""


def test_executorchs_runner_generates_the_same_text_until_the_context_is_full(tmp_path):
    tokenizer = byte_tokenizer()
    model = saved(tmp_path, t.AutoModelForCausalLM, LANGUAGE_MODELS["gpt2"](), tokenizer)
    is_letter = torch.tensor([tokenizer.decode([each]).isascii() and each < END for each in range(VOCABULARY)])
    model.lm_head.weight.data[~is_letter] = 0  # the runner hands over each token as text, so it must be whole
    model.save_pretrained(tmp_path)
    xdsl_xnnpack.compile(tmp_path, context=CONTEXT).save(tmp_path / "m.pte")
    prompts = ["Longer than one chunk. " * 8, "Short"]
    arguments = [tmp_path / "m.pte", tmp_path / "m.tokenizer/tokenizer.json", *prompts]
    done = subprocess.run([sys.executable, "-c", _RUNNER, *arguments], capture_output=True, text=True, check=True)
    coded = [tokenizer(each, return_tensors="pt") for each in prompts]
    expected = [
        tokenizer.decode(model.generate(**each, max_length=CONTEXT)[0, each.input_ids.shape[1] :]) for each in coded
    ]
    assert json.loads(done.stderr.splitlines()[-1]) == expected


def test_the_constants_and_a_position_past_the_context(llama):
    _, model, path = llama
    file = xdsl_xnnpack.load(path)
    assert (file.get_max_seq_len(), file.get_max_context_len(), file.get_eos_ids()) == (CONTEXT, CONTEXT, [END])
    tokens = torch.randint(VOCABULARY, (1, CONTEXT))
    logits = [file(each, torch.tensor([at])) for at, each in zip((0, 128), tokens.split(128, 1))][-1]
    assert_close(logits, model(tokens).logits[:, -1].detach())
    assert torch.equal(file(tokens, torch.tensor([0])), logits), "a long call is not the same as its chunks"
    assert_close(
        run_file(path.read_bytes(), [(tokens[:, :5], torch.tensor([0])), (tokens[:, 5:], torch.tensor([5]))])[-1][0],
        logits,
    )
    with pytest.raises(RuntimeError, match="forward failed"):
        file(tokens[:, :2], torch.tensor([CONTEXT - 1]))
    assert instructions(path.read_bytes())[1].count("index_put_") == 4


def test_generate_streams_what_transformers_generates(llama, command):
    folder, model, path = llama
    tokenizer = t.AutoTokenizer.from_pretrained(folder)
    expected = model.generate(**tokenizer("Héllo", return_tensors="pt"), max_new_tokens=40)[0, 6:]
    generation = xdsl_xnnpack.generate(path, "Héllo", max_tokens=40)
    assert "".join(generation) == tokenizer.decode(expected) and generation.tokens == expected.tolist()
    code, out, err = command(f"generate {path} Héllo --max-tokens 40")
    assert (code, out) == (0, tokenizer.decode(expected).lstrip(" ") + "\n") and "40 generated at" in err
    assert "the context is full" in command(f"generate {path} {'a' * (CONTEXT - 2)}").err


def test_sampling_repeats_with_a_seed_and_narrows_to_the_most_likely(llama):
    def tokens(**keywords):
        generation = xdsl_xnnpack.generate(llama[2], "a", max_tokens=12, **keywords)
        list(generation)
        return generation.tokens

    assert tokens(temperature=2, seed=1) == tokens(temperature=2, seed=1) != tokens(temperature=2, seed=2)
    assert tokens(temperature=2, top_k=1) == tokens(temperature=2, top_p=1e-6) == tokens()


def test_the_chat_template(llama, tmp_path):
    byte_tokenizer(chat_template="{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}").save_pretrained(
        tmp_path
    )
    prompts = [("hi", True), ([{"role": "system", "content": "hi"}], True), ("hi", False)]
    counts = [
        xdsl_xnnpack.generate(llama[2], text, chat=chat, tokenizer=tmp_path).input_tokens for text, chat in prompts
    ]
    assert counts == [len("[user]hi"), len("[system]hi"), len("hi")]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("a" * CONTEXT, "the prompt has 200 tokens, and the file's context has room for 199"),
        ("''", "the prompt is empty"),
        ("a --top-p 2", "top_p must be"),
        ("a --tokenizer nowhere", "there is no tokenizer in nowhere"),
    ],
)
def test_bad_input_to_generate(llama, command, arguments, message):
    code, out, err = command(f"generate {llama[2]} {arguments}")
    assert (code, out) == (1, "") and message in err


def test_verify_sees_a_fault_that_only_a_long_text_shows(llama):
    class ShortSighted(PatternPass):
        name = "short-sighted"
        patterns = Patterns()

        @patterns.on("aten.le.Tensor")
        def forget_old_keys(op, b):
            return b.binary(
                "logical_and", b.compare("ge", op.other, op.input), b.compare("lt", b.sub(op.other, 99), op.input)
            )

    with pytest.raises(MismatchError, match="at generated token 1, the logits differ from transformers'"):
        xdsl_xnnpack.compile(llama[0], context=CONTEXT, passes=[ShortSighted()]).verify()


_SMALL = dict(vocab_size=32, hidden_size=24, intermediate_size=16, num_attention_heads=2, num_key_value_heads=1)
_SMALL |= dict(num_hidden_layers=2, head_dim=8, initializer_range=0.2, pad_token_id=0)


def _gemma3(**rotary):
    plain = dict(rope_type="default", rope_theta=1e4)
    kinds = {"sliding_attention": plain, "full_attention": dict(plain, factor=4.0, **rotary)}
    return t.Gemma3TextConfig(**_SMALL, sliding_window=8, layer_types=[*kinds], rope_parameters=kinds)


def test_mixed_precision_a_dynamic_rotary_layer_and_going_back_in_a_ring(tmp_path):
    """Neither the f32 scales of the norms nor Gemma's own scale, the root of 24, is a bf16."""
    model = saved(tmp_path, t.AutoModelForCausalLM, _gemma3(rope_type="dynamic"))
    for weight in model.parameters():
        weight.data = weight.data.bfloat16() if weight.dim() > 1 else torch.rand_like(weight)
    model.save_pretrained(tmp_path)
    model, tokens = model.float(), torch.randint(32, (1, CONTEXT))
    file, expected = xdsl_xnnpack.load(xdsl_xnnpack.compile(tmp_path, context=CONTEXT).buffer), model(tokens).logits

    def check(start, end):
        assert_close(file(tokens[:, start:end], torch.tensor([start])), expected[:, end - 1].detach())

    check(0, 190)
    check(63, 65)  # the oldest key that the ring of 135 rows holds is 55
    for position, message in ((61, "no longer holds the tokens"), (CONTEXT - 1, "outside the context")):
        with pytest.raises(RuntimeError, match=message):
            file(tokens[:, :2], torch.tensor([position]))
    check(65, 70)
    check(0, 20)
    check(3, 5)


def test_the_context_ends_where_one_layer_type_changes_its_frequencies(tmp_path):
    factors = dict(short_factor=[1.0] * 4, long_factor=[4.0] * 4, original_max_position_embeddings=160)
    saved(tmp_path, t.AutoModelForCausalLM, _gemma3(rope_type="longrope", **factors))
    assert prepare(str(tmp_path), None, None, False, False).constants["get_max_context_len"] == 160
    with pytest.raises(CompileError, match="its rotary encoding changes past 160 tokens"):
        xdsl_xnnpack.compile(tmp_path, context=161)


def test_a_temperature_of_attention_follows_the_position_in_the_text(tmp_path):
    sizes = dict(intermediate_size_mlp=16, moe_layers=[], no_rope_layers=[1, 0], attention_chunk_size=16)
    saved(tmp_path, t.AutoModelForCausalLM, t.Llama4TextConfig(**_SMALL, **sizes, floor_scale=16, attn_scale=0.5))
    assert xdsl_xnnpack.compile(tmp_path, context=64).verify().same_tokens == 32
