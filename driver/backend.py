"""`torch.compile(model, backend="xdsl_xnnpack")`, for inference.

Dynamo hands over a graph whose weights are inputs. They are compiled in as constants at the first call, so each later
call must notice when one has changed.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from ..dialects import prim
from ..runtime.model import Model, load
from .api import build
from .sources import source_of
from .steps import pipeline_of

_KEPT_MODELS = 8
"""For one graph. Each set of input sizes, and of weights, has a model of its own."""
_CHECKSUM_BLOCK = 1024

_NEEDS_GRADIENTS = (
    'the backend "xdsl_xnnpack" is for inference, and this call needs gradients; '
    "call the model under torch.no_grad() or torch.inference_mode()"
)


def backend(
    graph: GraphModule, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None, mode: str | None = None
) -> Callable[..., Any]:
    """`options` holds keywords of `compile`, `threads`, and `frozen_weights`, which skips the check of their data."""
    if mode not in (None, "default"):
        raise ValueError(f'the backend "xdsl_xnnpack" has no mode {mode!r}; give it options instead')
    return _Compiled(graph, example_inputs, **(options or {})).run


class _Compiled:
    def __init__(
        self,
        graph: GraphModule,
        examples: Sequence[Any],
        threads: int | None = None,
        frozen_weights: bool = False,
        **keywords: Any,
    ):
        self._graph, self._threads, self._frozen = graph, threads, frozen_weights
        self._pipeline = pipeline_of(**keywords)
        placeholders = graph.graph.find_nodes(op="placeholder")
        self._weights = {i for i, pair in enumerate(zip(placeholders, examples)) if _is_weight(*pair)}
        results = (node.meta.get("example_value") for node in graph.graph.output_node().all_input_nodes)
        self._needs_gradients = any(getattr(each, "requires_grad", False) for each in tree_leaves(list(results)))
        self._models: dict[object, tuple[Model, list[torch.Tensor]]] = {}

    def run(self, *args: Any) -> Any:
        if self._needs_gradients and torch.is_grad_enabled():
            raise RuntimeError(_NEEDS_GRADIENTS)
        key = self._key(args)
        entry = self._models.pop(key, None)
        if entry is None:
            # Holding the weights keeps their addresses, which are in the key, from passing to other tensors.
            entry = self._compile(args), [args[i].detach() for i in self._weights]
            key = self._key(args)
        self._models[key] = entry
        if len(self._models) > _KEPT_MODELS:
            del self._models[next(iter(self._models))]
        return entry[0](*(args[i] for i in self._varying(args)))

    def _key(self, args: Sequence[Any]) -> object:
        kinds = tuple((each.shape, each.dtype) if isinstance(each, torch.Tensor) else each for each in args)
        return kinds, tuple((i, self._fingerprint(args[i])) for i in sorted(self._weights))

    def _fingerprint(self, weight: torch.Tensor) -> object:
        """The version counts writes, but not those through `.data` or NumPy. Only the data shows these."""
        version = None if weight.is_inference() else weight._version
        return weight.data_ptr(), weight.stride(), version, None if self._frozen else _checksums(weight)

    def _varying(self, args: Sequence[Any]) -> list[int]:
        return [i for i, each in enumerate(args) if isinstance(each, torch.Tensor) and i not in self._weights]

    def _compile(self, args: Sequence[Any]) -> Model:
        varying = self._varying(args)
        bound = _Bound(self._graph, args, self._weights, varying)
        result = build(source_of(bound, tuple(args[i].detach() for i in varying)), self._pipeline)
        # A buffer that the graph writes to must change in the user's module, so it is an input after all.
        written = {op.key for op in result.module.walk() if isinstance(op, prim.ReadState)}
        if state := {i for i in self._weights if _name(i) in written}:
            self._weights -= state
            return self._compile(args)
        return load(result.buffer, threads=self._threads)


class _Bound(torch.nn.Module):
    """The graph with its weights and numbers filled in."""

    def __init__(self, graph: GraphModule, args: Sequence[Any], weights: set[int], varying: list[int]):
        super().__init__()
        self.graph, self.varying = graph, varying
        self.numbers = [None if isinstance(each, torch.Tensor) else each for each in args]
        for i in weights:
            self.register_buffer(_name(i), args[i].detach())

    def forward(self, *inputs: torch.Tensor) -> Any:
        given = dict(zip(self.varying, inputs))
        return self.graph(*(given.get(i, getattr(self, _name(i), number)) for i, number in enumerate(self.numbers)))


def _name(index: int) -> str:
    return f"weight{index}"


def _is_weight(node: Node, example: Any) -> bool:
    is_buffer = isinstance(example, torch.Tensor) and "_buffers_" in node.name
    return is_buffer or isinstance(example, torch.nn.Parameter)


def _checksums(weight: torch.Tensor) -> bytes:
    """A sum for each block of the data, which goes as fast as memory can be read."""
    data = weight.detach().contiguous().view(-1).view(torch.uint8).numpy()
    whole = len(data) - len(data) % _CHECKSUM_BLOCK
    words = data[:whole].view(np.uint64).reshape(-1, _CHECKSUM_BLOCK // 8)
    return np.einsum("ij->i", words).tobytes() + data[whole:].tobytes()
