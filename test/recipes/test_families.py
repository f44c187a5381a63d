"""Each family passes `verify`, against its own library too, with both kinds of kernels."""

import pytest

import xdsl_xnnpack
from support.families import FAMILIES, REAL
from xdsl_xnnpack import recipes

pytestmark = pytest.mark.large
_WITH_IMAGES = *recipes.OF_ONE_IMAGE, recipes.ZERO_SHOT_IMAGE_CLASSIFICATION
_WITH_BATCHES = *recipes.BY_SENTENCE_TRANSFORMERS, *recipes.WITH_A_HEAD, recipes.ZERO_SHOT_IMAGE_CLASSIFICATION


def _require_right(result):
    verification = result.verify()
    assert verification.library or verification.same_tokens == verification.tokens > 0


@pytest.mark.parametrize("kernels", ["stock", "generated"])
@pytest.mark.parametrize("task, family", [(task, name) for task, each in FAMILIES.items() for name in each])
def test_tiny(task, family, kernels, tmp_path):
    """The file with generated kernels takes batches, and a camera's frames."""
    FAMILIES[task][family](tmp_path)
    options = {"batch": 3} if task in _WITH_BATCHES else {}
    options |= {"camera": (48, 36)} if task in _WITH_IMAGES else {}
    _require_right(xdsl_xnnpack.compile(tmp_path, task=task, kernels=kernels, **options if kernels != "stock" else {}))


@pytest.mark.parametrize("kernels", ["stock", "generated"])
@pytest.mark.parametrize("task, name", [(task, name) for task, each in REAL.items() for name in each])
def test_real(task, name, kernels):
    result = xdsl_xnnpack.compile(f"hf:{name}", kernels=kernels)
    assert result._source.recipe.task == task
    _require_right(result)
