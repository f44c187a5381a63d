"""Which of the methods' buffers are one state. The rule is eager's: those that lie in the same memory.

Saving programs apart loses that. Their buffers of one name are one state only if they are plainly from one model.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations, count

import torch
from torch.export import ExportedProgram

from ..base.errors import CompileError
from ..dialects import prim
from ..ir.builder import Builder
from .weights import Stored


def make_state(everything: list[Stored], programs: Mapping[Builder, tuple[str, ExportedProgram]]) -> None:
    """Once all methods are imported, and before they return: read and write back what any of them changed."""
    keys = dict(_keys(everything, programs))
    storages = {_storage(stored): stored for stored in keys if stored.blob.size}
    for stored in everything:
        if stored in keys:
            _read_and_write(stored, keys[stored])
        elif (other := storages.get(_storage(stored))) and stored.blob.size:
            raise CompileError(f"{stored.name} overlaps {other.name}, which the model writes to")


def _keys(
    everything: list[Stored], programs: Mapping[Builder, tuple[str, ExportedProgram]]
) -> Iterator[tuple[Stored, str]]:
    """Each buffer that is state, with a key that only those of the same state have."""
    namesakes: defaultdict[str, list[Stored]] = defaultdict(list)
    for stored in everything:
        namesakes[stored.name].append(stored)
    for name, buffers in namesakes.items():
        if not any(each.is_written() for each in buffers):
            continue
        alike: defaultdict[object, list[Stored]] = defaultdict(list)
        for each in buffers:
            alike[each.blob.digest if len(buffers) > 1 else None].append(each)
        free = (key for key in (f"{name}#{number}" for number in count(2)) if key not in namesakes)
        for index, group in enumerate(alike.values()):
            sources = [programs[next(iter(each.uses))] for each in group]
            if index and _were_loaded(*(programs[b][1] for each in buffers for b in each.uses)):
                raise CompileError(f"the methods start the buffer {name} with different values")
            if any(each.is_written() for each in group):
                for one, other in combinations(sources, 2):
                    _require_one_model(name, one, other)
                key = next(free) if index else name
                yield from ((each, key) for each in group)


def _require_one_model(name: str, one: tuple[str, ExportedProgram], other: tuple[str, ExportedProgram]) -> None:
    if _were_loaded(one[1], other[1]) and _have_the_same_weights(one[1], other[1]):
        return
    raise CompileError(
        f"{one[0]} and {other[0]} each have a buffer {name} of their own, and the model writes to it. "
        f"To keep two states, rename one. To share one, give both the same tensor; for exported programs, "
        f'{other[0]}.state_dict["{name}"] = {one[0]}.state_dict["{name}"]'
    )


def _were_loaded(*programs: ExportedProgram) -> bool:
    """Whether any came from a .pt2, which keeps no `tensor_meta` of its inputs."""
    return any(not any("tensor_meta" in node.meta for node in each.graph.nodes) for each in programs)


def _have_the_same_weights(one: ExportedProgram, other: ExportedProgram) -> bool:
    """Whether tensors of one name are all equal, and one of them is more than a fill that any model might have."""
    ours, theirs = ({**each.state_dict, **each.constants} for each in (one, other))
    pairs = [(ours[name], theirs[name]) for name in ours.keys() & theirs.keys() if torch.is_tensor(ours[name])]
    if not all(a.dtype == b.dtype and torch.equal(a, b) for a, b in pairs):
        return False
    return any(a.is_floating_point() and a.numel() and bool(a.amin() != a.amax()) for a, _ in pairs)


def _read_and_write(stored: Stored, key: str) -> None:
    for b, (variable, initial) in stored.uses.items():
        final = variable.read(b)
        state = prim.ReadState.make([initial.type], key, initial)
        assert isinstance(initial.owner, prim.Constant) and initial.owner.parent is not None
        initial.owner.parent.insert_op_after(state, initial.owner)
        initial.replace_uses_with_if(state.result, lambda use, state=state: use.operation is not state)
        if final is not initial:
            b.create(prim.WriteState, [], state.result, final)


def _storage(stored: Stored) -> int:
    return stored.tensor.untyped_storage().data_ptr()
