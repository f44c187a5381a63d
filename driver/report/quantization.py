"""What `quantize` took, and how far it moved the results on the example inputs."""

from collections.abc import Mapping, Sequence

import torch
from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, ModuleOp, StringAttr

from ...interpreter import Machine
from ...transforms.quantization.schemes import SUMMARY


def float_results(module: ModuleOp, inputs: Mapping[str, Sequence[object]]) -> list[torch.Tensor]:
    """Of one call of each method, from the initial state."""
    results = (each for name, given in inputs.items() for each in Machine(module)(*given, method=name))
    return [each for each in results if isinstance(each, torch.Tensor) and each.is_floating_point()]


def summary(module: ModuleOp, before: list[torch.Tensor], after: list[torch.Tensor]) -> str:
    """For a module that `quantize` has just rewritten, from its results before and after."""
    stored = module.attributes[SUMMARY]
    assert isinstance(stored, DictionaryAttr)
    scheme = stored.data["scheme"]
    assert isinstance(scheme, StringAttr)
    count = {name: each.value.data for name, each in stored.data.items() if isinstance(each, IntegerAttr)}
    total, tables, batches = count["layers"] + count["float_layers"], count["tables"], count["batches"]
    text = f"quantized to {scheme.data}: {count['layers']} of {total} layer{'s' * (total != 1)}"
    if tables:
        text += f", {tables} embedding table{'s' * (tables != 1)}"
    if batches:
        text += f", calibrated on {batches} batch{'es' * (batches != 1)}"
    cosines, errors = [], []
    for old, new in zip(before, after):
        if old.shape == new.shape and old[finite := old.isfinite()].any():  # a size may depend on the data
            old, new = old[finite].double(), new[finite].nan_to_num().double()
            cosines.append(float(torch.cosine_similarity(old, new, 0, 1e-300)))
            errors.append(float((old - new).abs().max() / old.abs().max()))
    if cosines:
        text += f"\nagainst the float model on the example inputs: cosine {min(cosines):.4f}, error {max(errors):.2g}"
    return text
