"""Where a model comes from: a LoRA folder, a GGUF file, a revision on the hub; and downloads that fail."""

import errno
import hashlib
import json
import os
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import peft
import pytest
import torch
import transformers as t
from huggingface_hub import constants, file_download, hf_api
from safetensors.torch import load_file, save_file

import xdsl_xnnpack
from support import assert_close
from support.checkpoints import END, LANGUAGE_MODELS, byte_tokenizer, edit, saved
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.recipes.checkpoint import Checkpoint

TOKENS = torch.arange(40, 52)[None]


def _logits(result):
    return xdsl_xnnpack.load(result.buffer)(TOKENS, torch.tensor([0]))


@pytest.fixture
def lora(tmp_path):
    """Its folder has no tokenizer. Its table is adapted, and the head that is tied to it is not."""
    base = saved(tmp_path / "base", t.AutoModelForCausalLM, LANGUAGE_MODELS["llama"](), byte_tokenizer())
    adapted = dict(target_modules=["q_proj", "embed_tokens"], modules_to_save=["norm"])
    settings = peft.LoraConfig(task_type="CAUSAL_LM", r=2, init_lora_weights=False, **adapted)
    model = peft.get_peft_model(base, settings)
    model.save_pretrained(tmp_path / "lora", save_embedding_layers=False)
    return model.eval()


def test_a_lora_folder_is_merged(lora, tmp_path):
    result = xdsl_xnnpack.compile(tmp_path / "lora", context=24)
    assert_close(_logits(result), lora(TOKENS).logits[:, -1].detach())
    with lora.disable_adapter():
        assert (_logits(result) - lora(TOKENS).logits[:, -1]).abs().max() > 0.1
    assert result.verify().same_tokens == 32 and not any("lora" in each.name for each in result.report.layers)
    result.save(tmp_path / "m.pte")
    assert (tmp_path / "m.tokenizer/tokenizer.json").exists()
    list(generation := xdsl_xnnpack.generate(tmp_path / "m.pte", "a", max_tokens=2))
    assert len(generation.tokens) == 2


def test_an_adapter_that_cannot_be_merged(lora, tmp_path):
    weights, settings = tmp_path / "lora/adapter_model.safetensors", tmp_path / "lora/adapter_config.json"
    save_file({name: each for name, each in load_file(weights).items() if "layers.1" not in name}, weights)
    for changes, message in (
        ({}, "its adapter cannot be merged: .*missing"),
        ({"base_model_name_or_path": str(tmp_path / "gone")}, "its base model .*gone: there is no such model"),
        ({"base_model_name_or_path": str(tmp_path / "lora")}, "it has an adapter itself"),
        ({"peft_type": "PREFIX_TUNING"}, "an adapter of the type PREFIX_TUNING"),
    ):
        edit(settings, **changes)
        with pytest.raises(CompileError, match=message):
            xdsl_xnnpack.compile(tmp_path / "lora", context=24)


def _write_gguf(path):
    """A Llama of one layer, with its matrices in llama.cpp's blocks of 8 bits."""
    writer, vocabulary = gguf.GGUFWriter(path, "llama"), byte_tokenizer(merges=[("a", "b")]).get_vocab()
    sizes = dict(context_length=64, embedding_length=32, block_count=1, feed_forward_length=32, head_count=2)
    sizes |= dict(head_count_kv=2, rope_dimension_count=16, layer_norm_rms_eps=1e-5, vocab_size=len(vocabulary))
    words = dict(tokenizer_model="gpt2", token_list=sorted(vocabulary, key=vocabulary.get), token_merges=["a b"])
    words |= dict(token_types=[1] * END + [3, 3], bos_token_id=END, eos_token_id=END, name="tiny", file_type=7)
    for name, value in (sizes | words).items():
        getattr(writer, f"add_{name}")(value)
    generator, blocks = torch.Generator().manual_seed(0), gguf.GGMLQuantizationType.Q8_0
    matrices = "attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"
    for name, rows in {"token_embd": len(vocabulary), **{f"blk.0.{each}": 32 for each in matrices}}.items():
        weight = 0.2 * torch.randn(rows, 32, generator=generator)
        writer.add_tensor(f"{name}.weight", gguf.quantize(weight.numpy(), blocks), raw_dtype=blocks)
    for name in ("blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"):
        writer.add_tensor(f"{name}.weight", torch.ones(32).numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def test_a_gguf_file(folder, command):
    _write_gguf(folder / "tiny.gguf")
    (folder / "generation_config.json").write_text('{"guidance_scale": 2}')  # another model's
    assert command("compile tiny.gguf --context 24 --verify").code == 0
    model = t.AutoModelForCausalLM.from_pretrained(folder, gguf_file="tiny.gguf", dtype=torch.float32)
    coded = t.AutoTokenizer.from_pretrained(folder, gguf_file="tiny.gguf")("a cab", return_tensors="pt")
    list(generation := xdsl_xnnpack.generate("tiny.pte", "a cab", max_tokens=8))
    assert generation.tokens == model.generate(**coded, max_new_tokens=8)[0, coded.input_ids.shape[1] :].tolist()

    (folder / "cut.gguf").write_bytes((folder / "tiny.gguf").read_bytes()[:100])
    for arguments, message in (
        ("tiny.gguf -o tiny.gguf", "the output would replace the input"),
        ("cut.gguf", "it is no GGUF file that transformers can read"),
        ("gone.gguf", "there is no such file"),
        ("tiny.gguf --revision v1", "a revision is for a model on the hub"),
    ):
        code, _, err = command(f"compile {arguments} --context 24")
        assert code == 1 and message in err


class _Hub(BaseHTTPRequestHandler):
    """Serves the folders in `root` as the revisions of own/model. own/gated asks for a token."""

    def __init__(self, root, *arguments):
        self.root = root
        super().__init__(*arguments)

    def do_GET(self):
        _, _, model, *more = self.path.partition("?")[0].removeprefix("/api/models").split("/")
        kind, *rest = more or ["revision", "main"]
        commits = {hashlib.sha1(each.name.encode()).hexdigest(): each for each in self.root.iterdir()}
        if model != "model":
            return self._answer(401, {"X-Error-Code": "GatedRepo" if model == "gated" else "RepoNotFound"})
        found = [(commit, each) for commit, each in commits.items() if rest[0] in (commit, each.name)]
        if not found:
            return self._answer(404, {"X-Error-Code": "RevisionNotFound"})
        commit, file = found[0][0], found[0][1].joinpath(*rest[1:])
        if kind == "revision":
            return self._answer(200, {}, json.dumps({"id": "own/model", "sha": commit}).encode())
        if not file.is_file():
            return self._answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        data = file.read_bytes()
        return self._answer(200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(data).hexdigest()}, data)

    do_HEAD = do_GET

    def _answer(self, status, headers, data=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data * (self.command == "GET"))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The folder of the revisions of a model on a hub of this test's own, with an empty cache."""
    (root := tmp_path / "hub").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Hub, root)) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        for client in (hf_api.api, t.utils.hub.hf_api()):
            monkeypatch.setattr(client, "endpoint", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield root
        server.shutdown()


def test_a_revision_on_the_hub(hub):
    saved(hub / "main", t.AutoModelForCausalLM, LANGUAGE_MODELS["llama"]())
    model = saved(hub / "v1", t.AutoModelForCausalLM, LANGUAGE_MODELS["gpt2"]())
    result = xdsl_xnnpack.compile("hf:own/model", revision="v1", context=24)
    assert_close(_logits(result), model(TOKENS).logits[:, -1].detach())
    assert result.verify().same_tokens == 32
    _write_gguf(hub / "v1/tiny.gguf")
    assert Checkpoint.named("own/model/tiny.gguf", False, False, "v1").config.architectures == ["LlamaForCausalLM"]


def test_downloads_that_fail(hub, folder, command, monkeypatch):
    saved(hub / "main", t.AutoModelForCausalLM, LANGUAGE_MODELS["gpt2"]())

    def refusal(arguments):
        code, _, err = command(f"compile {arguments} -o out.pte")
        assert code == 1 and not (folder / "out.pte").exists()
        return err

    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    assert "own/gated: it is gated on the hub: accept its terms" in refusal("hf:own/gated")
    assert "own/other: there is no such model on the hub" in refusal("hf:own/other")
    assert "the hub has no such revision" in refusal("hf:own/model --revision v2")
    assert Checkpoint("own/model").config.model_type == "gpt2"
    with monkeypatch.context() as patches:
        patches.setattr(file_download, "http_get", full)
        assert "the disk is full, so it cannot be downloaded to" in refusal("hf:own/model")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "it is not wholly downloaded, and HF_HUB_OFFLINE is set" in refusal("hf:own/model")
