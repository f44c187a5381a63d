"""Fixtures that quantize a model as users do, and that read off which nodes run on integers."""

from collections import Counter

import pytest

from support import export
from support.numeric import ops_of
from xdsl_xnnpack.dialects import xnnpack
from xdsl_xnnpack.dialects.types import is_encoded


@pytest.fixture
def pt2e():
    """(model, *args, per_channel, dynamic) -> the module that convert_pt2e gives."""
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    def convert(model, *args, per_channel=True, dynamic=False):
        config = xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=per_channel, is_dynamic=dynamic)
        graph = export(model.eval(), args).module(check_guards=False)
        prepared = prepare_pt2e(graph, xnnpack_quantizer.XNNPACKQuantizer().set_global(config))
        prepared(*args)
        return convert_pt2e(prepared)

    return convert


@pytest.fixture
def layers():
    """result -> how many linear layers and convolutions have each pair of input and filter types."""

    def name(value):
        element = xnnpack.element_of(value)
        return element.name.removeprefix("xnnpack.") if is_encoded(value) else str(element)

    def count(result):
        nodes = [op for op in ops_of(result.module) if isinstance(op, xnnpack.Weighted)]
        return dict(Counter(f"{name(node.input)} {name(node.filter)}" for node in nodes))

    return count


@pytest.fixture
def float_nodes():
    """result -> the names of the nodes that give a float, conversions included."""
    return lambda result: [
        op.name.removeprefix("xnnpack.")
        for op in ops_of(result.module)
        if isinstance(op, xnnpack.Node) and not is_encoded(op.result)
    ]


@pytest.fixture
def reasons():
    """result -> why nodes run in float, as one text."""
    return lambda result: "\n".join(
        op.attributes["declined"].data
        for op in ops_of(result.module)
        if isinstance(op, xnnpack.Node) and "declined" in op.attributes
    )
