"""Language models, from a folder to a file that a runner drives."""

import pytest
import torch
import transformers as t

import xdsl_xnnpack
from support import instructions
from support.checkpoints import LANGUAGE_MODELS, saved

CONTEXT = 200


@pytest.mark.devices("wheel")
@pytest.mark.parametrize("family", LANGUAGE_MODELS)
def test_each_family_picks_the_tokens_of_transformers(family, tmp_path):
    saved(tmp_path, t.AutoModelForCausalLM, LANGUAGE_MODELS[family](), dtype=torch.bfloat16)
    result = xdsl_xnnpack.compile(tmp_path, context=CONTEXT)
    verification = result.verify()
    assert verification.same_tokens == verification.tokens == 32 and verification.error < 1e-5
    _, kernels = instructions(result.buffer)
    assert not {"clone", "slice_copy", "bmm"} & {*kernels[kernels.index("index_put_") :][:8]}
