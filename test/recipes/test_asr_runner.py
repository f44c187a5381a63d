"""ExecuTorch's own speech runner transcribes with Whisper's file what transformers does.

No wheel holds that runner, so it is built from the checkout that EXECUTORCH_SOURCE names. The wheel has its tokenizer.
"""

import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
import torch
import transformers as t

import xdsl_xnnpack
from support import cpp, tools
from support.families import whisper

_MOST = 12
_CALLER = """
import ctypes, sys, torch, xdsl_xnnpack
from executorch.extension.llm.runner import _llm_runner

file = xdsl_xnnpack.load("m.pte", threads=1, kernels=sys.argv[2] or None)
ctypes.CDLL(_llm_runner.__file__, ctypes.RTLD_GLOBAL)
runner, found = ctypes.CDLL(sys.argv[1]), []
for waveform in torch.load("waveforms.pt"):
    features, tokens = file(waveform), torch.zeros(int(sys.argv[3]), dtype=torch.long)
    source, target = (ctypes.c_void_p(each.data_ptr()) for each in (features, tokens))
    count = runner.transcribe(b"m.pte", b"m.processor/tokenizer.json", source, *features.shape[1:], target, len(tokens))
    found.append(tokens[1:count].tolist() if count > 0 else None)
torch.save(found, "tokens.pt")
"""


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    if not (source := os.environ.get("EXECUTORCH_SOURCE")):
        pytest.skip("EXECUTORCH_SOURCE names no checkout of ExecuTorch")
    folder = tmp_path_factory.mktemp("runner")
    (folder / "executorch").symlink_to(Path(source).absolute())
    command = cpp.build_command("g++", tools.wheel(), Path(__file__).with_name("asr_runner.cpp"))
    # The sampler lies on the runner's stack, so it must be of the same release as its header.
    command[1:1] = [Path(source, "extension", x) for x in ("asr/runner/seq2seq_runner.cpp", "llm/sampler/sampler.cpp")]
    more = f"-I{folder}", f"-I{files('pytorch_tokenizers') / 'include'}", "-shared", "-fPIC", "-Wl,-Bsymbolic"
    subprocess.run([*command, *more, "-o", folder / "runner.so"], check=True)
    return folder / "runner.so"


@pytest.mark.parametrize("kernels", ["stock", "generated"])
def test_two_recordings_in_a_row(runner, kernels, tmp_path):
    model, waveforms = whisper(tmp_path / "m"), [torch.randn(9000), torch.arange(5000).sin()]
    xdsl_xnnpack.compile(tmp_path / "m", kernels=kernels).save(tmp_path / "m.pte")
    torch.save(waveforms, tmp_path / "waveforms.pt")
    library = "m.kernels" if kernels == "generated" else ""
    subprocess.run([sys.executable, "-c", _CALLER, runner, library, str(_MOST)], cwd=tmp_path, check=True)
    extractor, expected = t.AutoFeatureExtractor.from_pretrained(tmp_path / "m"), []
    for waveform in waveforms:
        features = extractor(waveform.numpy(), sampling_rate=16000, return_tensors="pt")
        settings = {"return_dict_in_generate": True, "force_unique_generate_call": True}
        expected.append(model.generate(**features, max_new_tokens=_MOST - 4, **settings).sequences[0, 1:].tolist())
    assert torch.load(tmp_path / "tokens.pt") == expected and expected[0] != expected[1]
