"""`run` and `eval` on texts, against transformers' pipelines and sentence-transformers."""

import json
import shutil

import pytest
import sentence_transformers as st
import torch
import transformers as t
from sentence_transformers.sentence_transformer import modules

import xdsl_xnnpack
from support import assert_close
from support.checkpoints import LANGUAGE_MODELS, byte_tokenizer, saved
from support.families import FAMILIES

TEXTS = ["Anna met the Baker.", "a", "Far down the hill, a mill.", "no", "Tea?"]


def _compiled(folder, task, family="BERT", **options):
    FAMILIES[task][family](folder / "m")
    result = xdsl_xnnpack.compile(folder / "m", **options)
    result.save(folder / "m.pte")
    return result, folder / "m.pte"


def _approximately(found):
    return [each | {"score": pytest.approx(float(each["score"]), abs=1e-5)} for each in found]


def test_entities_in_a_text_longer_than_the_context(tmp_path):
    result, file = _compiled(tmp_path, "token-classification")
    assert result.verify().library == "transformers"
    pipeline = t.pipeline("token-classification", str(tmp_path / "m"), aggregation_strategy="simple", stride=9)
    texts = [TEXTS[0], " ".join(TEXTS) * 2]
    found = xdsl_xnnpack.run(file, texts)
    assert found == [_approximately(pipeline(each)) for each in texts] and found[1][-1]["end"] > 80
    (tmp_path / "data.txt").write_text("\n".join(texts))
    figures = xdsl_xnnpack.evaluate(file, tmp_path / "data.txt").figures
    assert figures["agreement of the entities (F1)"] == 1 and figures["entities found"] == sum(map(len, found))


def test_the_answer_is_the_likeliest_span(tmp_path, command):
    result, file = _compiled(tmp_path, "question-answering")
    assert result.verify().library == "transformers"
    text, model = "a b c d e f g h i j", t.AutoModelForQuestionAnswering.from_pretrained(tmp_path / "m")
    outputs = model(**t.AutoTokenizer.from_pretrained(tmp_path / "m")("x?", text, return_tensors="pt"))
    counted = [0, *range(4, 14)]  # the first token, and the text's
    starts, ends = (outputs[name][0, counted].softmax(0)[1:].tolist() for name in ("start_logits", "end_logits"))
    score, first, last = max((starts[i] * ends[j], i, j) for j in range(10) for i in range(j + 1))
    answer = {"answer": text[2 * first : 2 * last + 1], "score": score, "start": 2 * first, "end": 2 * last + 1}
    assert [json.loads(command(f"run {file} x? '{text}' --json").out)] == _approximately([answer])

    predictor = xdsl_xnnpack.Predictor(file)
    found = predictor("x?", long := " ".join([text] * 9))
    assert long[found["start"] : found["end"]] == found["answer"] != ""
    for inputs, message in [(["x?"], "a question and a text"), (["x?", " "], "is empty"), ([long, "a"], "no room")]:
        with pytest.raises(ValueError, match=message):
            predictor(*inputs)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return _compiled(tmp_path_factory.mktemp("classifier"), "text-classification", batch=3)[1]


def test_labels_in_batches(classifier, command):
    pipeline = t.pipeline("text-classification", str(classifier.parent / "m"), top_k=None)
    assert xdsl_xnnpack.run(classifier, TEXTS) == [*map(_approximately, pipeline(TEXTS))]
    best = pipeline({"text": "a", "text_pair": "Tea?"}, top_k=1)[0]
    assert command(f"run {classifier} --top-k 1 a Tea?").out == f"{best['score']:.4f}  {best['label']}\n"


@pytest.mark.parametrize(
    "arguments, code, message",
    [
        (f"run m.pte {'a.' * 40}", 1, "the text has 82 tokens, and the file takes 38"),
        ("run m.pte a --language fr", 1, "language does not apply to a file for text-classification"),
        ("run m.pte a --tokenizer nowhere", 1, "there is no folder nowhere"),
        ("run m.pte a -o m.tokenizer/config.json", 1, "would replace the input config.json"),
        ("run m.pte a -o out.png", 1, "a .png takes the depths or the masks"),
        ("run m.pte a --repeat 3", 2, "--repeat does not go with an INPUT"),
        ("run m.pte --top-k 3", 2, "--top-k goes with an INPUT"),
        ("eval m.pte --data nothing.txt", 1, "nothing.txt: No such file"),
        ("eval m.pte --data m.tokenizer/config.json", 1, "has no pairs for text-classification"),
        ("compile m --camera 8x8 -o out.pte", 1, "the recipe for text-classification takes no camera"),
    ],
)
def test_the_error_names_the_cause(classifier, command, monkeypatch, arguments, code, message):
    monkeypatch.chdir(classifier.parent)
    outcome = command(arguments)
    assert outcome.code == code and message in outcome.err


def test_eval_finds_the_original_or_is_told(classifier, tmp_path, command):
    (tmp_path / "é.txt").write_bytes("\ufeffa\r\n\r\nno\tTea?\r\n".encode())
    found = json.loads(command(f"eval {classifier} --data {tmp_path / 'é.txt'} --json").out)
    assert found["count"] == 2 and found["figures"]["agreement of the best label"] == 1
    moved = f"eval {shutil.copy(classifier, tmp_path)} --data {tmp_path} --tokenizer {classifier.parent}/m.tokenizer"
    assert "--original" in command(moved).err
    assert "on 2 texts" in command(f"{moved} --original {classifier.parent / 'm'}").out
    assert classifier.parent.name.encode() not in classifier.with_suffix(".pte.debug").read_bytes()


def test_prompts_by_name_with_generated_kernels(tmp_path):
    """The pooling leaves each prompt out, and the saved tokenizer applies the default one."""
    FAMILIES["sentence-embedding"]["BERT"](tmp_path / "plain")
    steps = modules.Transformer(str(tmp_path / "plain")), modules.Pooling(16, ("cls", "mean"), include_prompt=False)
    prompts = {"query": "Find: ", "passage": "a ", "none": ""}
    library = st.SentenceTransformer(modules=list(steps), device="cpu", prompts=prompts, default_prompt_name="query")
    library.save(str(tmp_path / "m"), None, False)
    xdsl_xnnpack.compile(tmp_path / "m", batch=4, kernels="generated").save(tmp_path / "m.pte")
    predictor = xdsl_xnnpack.Predictor(tmp_path / "m.pte", kernels=tmp_path / "m.kernels")
    for name in (None, *prompts):
        assert_close(predictor(TEXTS, prompt_name=name), library.encode(TEXTS, name, convert_to_tensor=True))
    padded = t.AutoTokenizer.from_pretrained(tmp_path / "m.tokenizer")(TEXTS[:4], padding=True, return_tensors="pt")
    file = xdsl_xnnpack.load(tmp_path / "m.pte", kernels=tmp_path / "m.kernels")
    assert_close(file(padded.input_ids, padded.attention_mask), library.encode(TEXTS[:4], convert_to_tensor=True))
    with pytest.raises(ValueError, match="no prompt named 'title'; it has"):
        predictor("a", prompt_name="title")


def test_static_embeddings(tmp_path):
    _, file = _compiled(tmp_path, "sentence-embedding", "static embeddings", batch=8)
    expected = st.SentenceTransformer(str(tmp_path / "m"), device="cpu").encode(TEXTS, "query", convert_to_tensor=True)
    assert_close(xdsl_xnnpack.run(file, TEXTS, prompt_name="query"), expected)


def test_a_reranker_with_a_chat_template(tmp_path):
    result, file = _compiled(tmp_path, "text-ranking", "Qwen3")
    assert "chat template" in str(result.report)
    library, texts = st.CrossEncoder(str(tmp_path / "m"), device="cpu"), [*TEXTS[:2], "past the context " * 9]
    for name in (None, "code"):
        expected = library.predict([("Who?", each) for each in texts], prompt_name=name, convert_to_tensor=True)
        assert_close(torch.tensor(xdsl_xnnpack.run(file, "Who?", texts, prompt_name=name)), expected)


def test_a_model_that_padding_changes_takes_no_batch(tmp_path):
    saved(tmp_path, t.AutoModel, LANGUAGE_MODELS["gpt2"](), byte_tokenizer(padding_side="left"))
    with pytest.raises(xdsl_xnnpack.CompileError, match="padding changes its result"):
        xdsl_xnnpack.compile(tmp_path, task="sentence-embedding", batch=2)


def test_what_quantizing_costs_a_language_model(tmp_path):
    config = LANGUAGE_MODELS["llama"]()
    config.num_hidden_layers = 1
    model, file = saved(tmp_path / "m", t.AutoModelForCausalLM, config, byte_tokenizer()), tmp_path / "m.pte"
    xdsl_xnnpack.compile(tmp_path / "m", quantize={"*": "int4"}, context=32).save(file)
    (tmp_path / "data.txt").write_text(TEXTS[2])
    found, tokens = (
        xdsl_xnnpack.evaluate(file, tmp_path / "data.txt"),
        torch.tensor([byte_tokenizer()(TEXTS[2]).input_ids]),
    )
    assert found.count == len(TEXTS[2]) - 1 and 1e-4 < found.figures["divergence in nats"] < 0.1
    assert found.figures["perplexity of the original"] == pytest.approx(model(tokens, labels=tokens).loss.exp().item())
    assert xdsl_xnnpack.run(file, "a", max_tokens=4) == "".join(xdsl_xnnpack.generate(file, "a", max_tokens=4))
