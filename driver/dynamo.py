"""`torch.compile(model, backend="xdsl_xnnpack")`, for inference.

Dynamo hands over a graph whose weights are inputs. They are compiled in as constants at the first call, so each later
call must notice when one has changed.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import GraphModule, Node

from ..base.progress import silent
from ..base.torch_internals import times_written, tree_leaves
from ..decide.programs import require_compiler
from ..dialects import prim
from ..runtime.model import Model, load
from .job import build, wishes_of
from .options import CompileOptions
from .sources import source_of

_KEPT_MODELS = 8
"""For one graph. Each set of input sizes, and of weights, has a model of its own."""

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


class _Snapshot:
    """Weights as they were. A tensor's version misses writes through `.data` or NumPy, so only its data shows all."""

    def __init__(self, weights: Sequence[torch.Tensor], with_data: bool):
        self._held = [each.detach() for each in weights]  # so that their addresses do not pass to other tensors
        self._versions = _versions(weights)
        self._data = [bytearray(_bytes(each)) for each in weights] if with_data else []

    def matches(self, weights: Sequence[torch.Tensor]) -> bool:
        if self._data:
            return all(before == _bytes(now) for before, now in zip(self._data, weights))
        return self._versions == _versions(weights)


class _Key(NamedTuple):
    kinds: object
    addresses: object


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
        self._options = CompileOptions.of(keywords)
        require_compiler(self._options)
        self._wishes = wishes_of(self._options)
        placeholders = graph.graph.find_nodes(op="placeholder")
        self._weights = {i for i, pair in enumerate(zip(placeholders, examples)) if _is_weight(*pair)}
        results = (node.meta.get("example_value") for node in graph.graph.output_node().all_input_nodes)
        self._needs_gradients = any(getattr(each, "requires_grad", False) for each in tree_leaves(list(results)))
        self._models: dict[_Key, tuple[Model, _Snapshot]] = {}

    def run(self, *args: Any) -> Any:
        if self._needs_gradients and torch.is_grad_enabled():
            raise RuntimeError(_NEEDS_GRADIENTS)
        key = self._key(args)
        entry = self._models.pop(key, None) if self._unchanged(key, args) else None
        if entry is None:
            model, key = self._compile(args), self._key(args)  # which may find that a buffer is no weight
            entry = model, self._unchanged(key, args) or _Snapshot(self._weights_in(args), not self._frozen)
        self._models[key] = entry
        if len(self._models) > _KEPT_MODELS:
            del self._models[next(iter(self._models))]
        return entry[0](*(args[i] for i in self._varying(args)))

    def _key(self, args: Sequence[Any]) -> _Key:
        kinds = tuple((each.shape, each.dtype) if isinstance(each, torch.Tensor) else each for each in args)
        places = (
            (i, args[i].data_ptr(), args[i].shape, args[i].stride(), args[i].dtype) for i in sorted(self._weights)
        )
        return _Key(kinds, tuple(places))

    def _unchanged(self, key: _Key, args: Sequence[Any]) -> _Snapshot | None:
        """The snapshot that the models of these weights share. If the weights have changed, those models go."""
        sharing = [each for each in self._models if each.addresses == key.addresses]
        if sharing and (snapshot := self._models[sharing[0]][1]).matches(self._weights_in(args)):
            return snapshot
        for each in sharing:
            del self._models[each]
        return None

    def _weights_in(self, args: Sequence[Any]) -> list[torch.Tensor]:
        return [args[i] for i in sorted(self._weights)]

    def _varying(self, args: Sequence[Any]) -> list[int]:
        return [i for i, each in enumerate(args) if isinstance(each, torch.Tensor) and i not in self._weights]

    def _compile(self, args: Sequence[Any]) -> Model:
        varying = self._varying(args)
        bound = _Bound(self._graph, args, self._weights, varying)
        source = source_of(bound, tuple(args[i].detach() for i in varying), None, self._options)
        built = build(source, self._wishes, (), silent)
        # A buffer that the graph writes to must change in the user's module, so it is an input after all.
        written = {op.key for op in built.module.walk() if isinstance(op, prim.ReadState)}
        if state := {i for i in self._weights if _name(i) in written}:
            self._weights -= state
            return self._compile(args)
        buffer, kernels = built.runnable
        return load(buffer, threads=self._threads, kernels=kernels)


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


def _versions(weights: Sequence[torch.Tensor]) -> list[int | None]:
    return [None if each.is_inference() else times_written(each) for each in weights]


def _bytes(weight: torch.Tensor) -> memoryview:
    """In the order of its memory, so that a channels-last weight is not copied."""
    axes = sorted(range(weight.dim()), key=weight.stride, reverse=True)
    flat = weight.detach().permute(axes).reshape(-1)
    dense = flat if flat.stride() == (1,) else flat.clone(memory_format=torch.contiguous_format)
    return dense.view(torch.uint8).numpy().data
