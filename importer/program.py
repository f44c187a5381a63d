"""An ExportedProgram as a function: its inputs, its outputs and its state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, StringAttr, UnitAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region

from ..base.errors import CompileError, Declined
from ..base.torch_internals import VMAP_FUNCTIONS, FakeTensorMode, TreeSpec, detect_fake_mode
from ..dialects import prim
from ..dialects.constants import sidecar
from ..dialects.types import Value, dtype, shape, tensor_type
from ..ir import methods
from ..ir.builder import Builder
from ..ir.liveness import erase_dead
from ..ir.refusals import refuse
from ..ir.stages import IMPORTED
from .calls.dispatch import Calls
from .functionalize import Variable
from .graph import Deferred, GraphImporter
from .sizes.assumptions import Assumptions, asserted, guards_of, slacks
from .sizes.scalars import Number
from .sizes.symbols import Symbols
from .state import make_state
from .weights import Weights, identifier

MAX_NODES = 200_000
_WRITES_STATE = (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION)


def import_program(
    program: ExportedProgram | Mapping[str, ExportedProgram], *, keep_unsupported: bool = False
) -> ModuleOp:
    """One function for each method; a lone program becomes `forward`.

    Raises CompileError for ops that the dialect cannot express, unless `keep_unsupported` leaves them in the IR as
    `prim.unsupported` for the pipeline to report together with its own refusals.
    """
    programs = program if isinstance(program, Mapping) else {"forward": program}
    weights = Weights()
    imported = [_Method(name, each, weights) for name, each in programs.items()]
    make_state(weights.stored, {each.b: (each.name, each.program) for each in imported})
    module = ModuleOp([each.finish() for each in imported])
    module.attributes[sidecar.ATTRIBUTE] = sidecar.SidecarAttr(sidecar.Home("model"))
    erase_dead(module.walk())
    IMPORTED.require(module, "the pipeline")
    if not keep_unsupported:
        refuse((op, op.reason) for op in module.walk() if isinstance(op, prim.Unsupported))
    return module


@dataclass
class _Input:
    item: Any
    initial: Value | None = None
    channels_last: bool = False


class _Method:
    def __init__(self, name: str, program: ExportedProgram, weights: Weights):
        if len(program.graph.nodes) > MAX_NODES:
            raise CompileError(f"{name} has {len(program.graph.nodes):,} nodes; the limit is {MAX_NODES:,}")
        if any(getattr(node.target, "__module__", "") == VMAP_FUNCTIONS for node in program.graph.nodes):
            program = program.run_decompositions({})  # only tracing again turns vmap into plain ops
        self.name, self.program, self.b = name, program, Builder(Block())
        examples = [node.meta.get("val") for node in program.graph.nodes]
        fake = next((each for each in examples if hasattr(each, "fake_mode")), None)
        fake_mode = detect_fake_mode([fake]) or FakeTensorMode()
        fake_mode.shape_env = fake_mode.shape_env or ShapeEnv()
        symbols = Symbols(program.range_constraints)
        for slack in (slack for node in program.graph.nodes for slack in slacks(asserted(node))):
            symbols.bound_by(slack)
        self.calls = Calls(self.b, symbols, fake_mode)
        self.inputs: dict[str, _Input] = {}
        stored: dict[str, Deferred] = {}
        items: list[Any] = []
        tensors = {**program.state_dict, **program.constants}
        for node, spec in zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs):
            if spec.kind is InputKind.USER_INPUT:
                example = spec.arg.value if isinstance(spec.arg, ConstantArgument) else node.meta["val"]
                self.inputs[node.name] = self._input(node, example)
                items.append(self.inputs[node.name].item)
            elif spec.target is None:
                items.append(None)  # a token, which only orders side effects
            else:
                make = partial(weights.variable, self.b, spec.target, tensors[spec.target], node.meta["val"])
                items.append(stored.setdefault(spec.target, Deferred(make)))
        examples = {name: getattr(each.item, "fake", None) for name, each in self.inputs.items()}
        self.assumptions = Assumptions(symbols, examples)
        self.assumptions.add_guards(self.b, guards_of(program, fake_mode.shape_env))
        self.graph = GraphImporter(self.calls, self.assumptions)
        # Symbols that expansions make would otherwise trouble the next to trace this program.
        with fake_mode.shape_env.ignore_fresh_unbacked_symbols():
            results = list(zip(program.graph_signature.output_specs, self.graph.run(program.graph_module, items)))
        self.b.location = None
        self.outputs = [self.graph.value(item) for spec, item in results if spec.kind is OutputKind.USER_OUTPUT]
        writes = [(spec, item.read(self.b)) for spec, item in results if spec.target and isinstance(item, Variable)]
        for spec, value in writes:
            assert spec.target is not None
            variable = stored[spec.target].make() if spec.kind in _WRITES_STATE else self.inputs[spec.target].item
            variable.write(self.b, value)

    def _input(self, node: Node, example: Any) -> _Input:
        try:
            type = self.calls.symbols.type_of(example)
        except Declined as reason:
            raise CompileError(f"the input {node.name} cannot be compiled: {reason}") from None
        channels_last = isinstance(example, torch.Tensor) and _is_channels_last(example)
        if channels_last:
            type = tensor_type([shape(type)[i] for i in (0, 2, 3, 1)], dtype(type))
        value = self.b.block.insert_arg(type, len(self.b.block.args))
        value.name_hint = identifier(node.name)
        if isinstance(example, torch.Tensor):
            value = self.b.permute(value, (0, 3, 1, 2)) if channels_last else value
            return _Input(Variable(value, example), value, channels_last)
        return _Input(Number(value, example) if isinstance(example, torch.SymFloat | torch.SymBool) else example)

    def finish(self) -> FuncOp:
        inputs = list(self.inputs.values())
        finals = {i: each.item.read(self.b) for i, each in enumerate(inputs) if each.initial is not None}
        written = {i: value for i, value in finals.items() if value is not inputs[i].initial}
        returned = [*written.values(), *self.outputs]
        self.b.insert(ReturnOp(*returned))
        block = self.b.block
        layouts = _marks([{methods.CHANNELS_LAST: UnitAttr()} if each.channels_last else {} for each in inputs])
        writes = _marks([{methods.WRITES_INPUT: IntegerAttr(i, 64)} for i in written] + [{}] * len(self.outputs))
        types = block.arg_types, [value.type for value in returned]
        function = FuncOp(self.name, types, Region(block), arg_attrs=layouts, res_attrs=writes)
        count, spec = len(self.outputs), self.program.call_spec
        for key, nested, usual in (
            (methods.INPUTS, spec.in_spec, (tuple(range(len(inputs))), {})),
            (methods.OUTPUTS, spec.out_spec, 0 if count == 1 else tuple(range(count))),
        ):
            if nested is not None and (template := _template(nested, iter(range(nested.num_leaves)))) != usual:
                function.attributes[key] = StringAttr(repr(template))
        methods.assume(function, self.assumptions.found())
        return function


def _is_channels_last(example: torch.Tensor) -> bool:
    """Whether the caller's memory is NHWC and differs from NCHW. Comparing symbolic strides would add guards."""
    if example.dim() != 4:
        return False
    hints = [getattr(getattr(each, "node", None), "hint", each) for each in (*example.shape, *example.stride())]
    if None in hints:
        return False
    twin = torch.empty_strided(hints[:4], hints[4:], device="meta")
    return twin.is_contiguous(memory_format=torch.channels_last) and not twin.is_contiguous()


def _marks(marks: Sequence[Mapping[str, Attribute]]) -> ArrayAttr[DictionaryAttr] | None:
    return ArrayAttr(map(DictionaryAttr, marks)) if any(marks) else None


def _template(spec: TreeSpec, leaves: Any) -> Any:
    """A nesting as plain tuples, lists and dicts. A class with named fields becomes a dict, a namedtuple a tuple."""
    if spec.is_leaf():
        return next(leaves)
    children = [_template(child, leaves) for child in spec.children()]
    names = spec.context
    if isinstance(names, list) and names and isinstance(names[0], list):
        names = names[0]  # a dataclass also lists the fields that are None
    named = isinstance(names, list) and len(names) == len(children) and all(isinstance(n, str | int) for n in names)
    return dict(zip(names, children)) if named else children if spec.type is list else tuple(children)
