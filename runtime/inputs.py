"""Inputs for running a model: from a file, from the user, or made up."""

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ..base.files import write_bytes
from ..base.torch_internals import tree_leaves
from ..dialects import sizes
from .signatures import Calls, Signature


def save_tensors(tensors: Any, path: os.PathLike[str]) -> None:
    stream = io.BytesIO()  # torch's own writer would not say why a write failed
    torch.save(tensors, stream)
    write_bytes(path, stream.getvalue())


def calls_by_method(inputs: Any, names: Sequence[str]) -> dict[str, Calls]:
    """From a tuple of arguments, a list of such tuples, or a dict of either by method."""
    if not (isinstance(inputs, Mapping) and inputs and inputs.keys() <= set(names)):
        if isinstance(inputs, Mapping):
            raise ValueError(f"a dict of inputs has methods for keys ({', '.join(names)}), not {list(inputs)}")
        inputs = {default_method(names): inputs}
    calls = {}
    for name, given in inputs.items():
        several = isinstance(given, list) and given and all(isinstance(each, tuple) for each in given)
        calls[name] = [tree_leaves(each) for each in (given if several else [given])]
    return calls


def default_method(names: Sequence[str]) -> str:
    if "forward" in names or len(names) == 1:
        return "forward" if "forward" in names else names[0]
    raise ValueError(f"the model has several methods; name one of {', '.join(names)}")


def one_call(inputs: Any, name: str) -> list[Any]:
    """The flat inputs, from a tuple of arguments or a dict of those by method."""
    given = inputs[name] if isinstance(inputs, dict) and name in inputs else inputs
    calls = calls_by_method(given, [name])[name]
    if len(calls) > 1:
        raise ValueError(f"these are the inputs of {len(calls)} calls; this command takes one tuple")
    return calls[0]


def chosen_method(signatures: Mapping[str, Signature], name: str | None) -> Signature:
    """By default, methods that take nothing are left aside."""
    name = name or default_method([key for key, each in signatures.items() if each.inputs] or list(signatures))
    if name not in signatures:
        raise ValueError(f"there is no method {name}; the model has {', '.join(signatures)}")
    return signatures[name]


def made_up(signature: Signature) -> list[Any]:
    """Seeded normal floats, of the largest sizes. Integers are 0 or 1, which is valid as an index or a mask."""
    generator, flat = torch.Generator().manual_seed(0), []
    for each in signature.inputs:
        shape = [sizes.substitute(dim, {s.name: int(s.high) for s in sizes.symbols(dim)}) for dim in each.shape]
        if each.dtype is None:
            flat.append(each.literal if isinstance(each.literal, int | float | str | None) else 0)
        else:
            noise = torch.randn(sizes.static(shape), generator=generator)
            flat.append((noise if each.dtype.is_floating_point or each.dtype.is_complex else noise > -1).to(each.dtype))
    return flat


def copied(flat: Sequence[Any]) -> list[Any]:
    """A model may write to its inputs."""
    return [each.detach().clone() if isinstance(each, torch.Tensor) else each for each in flat]
