"""Every xnnpack node, from hand-written IR: on the runtime against the interpreter, and read back by flatc."""

import json
import math
import re
import struct
from importlib.resources import files

import pytest
import torch
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.dialects.func import Func
from xdsl.parser import Parser

from support import assert_close, run_file
from support.runtime import read_program
from xdsl_xnnpack.dialects import aten, prim, xnnpack
from xdsl_xnnpack.emitter import emit
from xdsl_xnnpack.interpreter import interpret

SAME = "1x5x6x4xf32"
GEOMETRY = "kernel = [3, 2], stride = [2, 1], padding = [1, 0, 2, 1], dilation = [1, 2]"
CONSTANTS = {"bias": (8,), "matrix": (8, 4), "filter": (8, 3, 2, 2), "depthwise": (1, 3, 2, 8), "slopes": (4,)}
PLAIN = {
    **{name: name.title() for name in ("abs", "negate", "square", "exp", "sin", "cos", "tanh", "sigmoid", "gelu")},
    **{name: name.title() for name in ("hardswish", "floor", "copy", "softmax")},
    "ceil": "Ceiling",
}
POSITIVE = {"sqrt": "SquareRoot", "rsqrt": "ReciprocalSquareRoot", "log": "Log"}

# The op, its result types, and the name and some fields of its node in the runtime's schema.
NODES = [
    *((f"{name} %x", SAME, node, {}) for name, node in PLAIN.items()),
    *((f"{name} %p", SAME, node, {}) for name, node in POSITIVE.items()),
    *((f"{name} %x, %p, output_max = 0.5", SAME, name.title(), {}) for name in ("add", "subtract", "multiply")),
    *((f"{name} %x, %p", SAME, name.title(), {}) for name in ("minimum", "maximum")),
    ("divide %x, %p, output_min = -1.0", SAME, "Div", {}),
    ("prelu %x, %slopes", SAME, "PReLU", {}),
    ("clamp %x, output_min = -0.5, output_max = 0.25", SAME, "Clamp", {}),
    ("elu %x, alpha = 0.5", SAME, "ELU", {"alpha": 0.5}),
    ("leaky_relu %x, negative_slope = 0.25", SAME, "LeakyReLU", {"negative_slope": 0.25}),
    ("convert %x", "1x5x6x4xf16", "Convert", {}),
    ("reshape %x, new_shape = [10, 0]", "10x12xf32", "StaticReshape", {"new_shape": [10, 0]}),
    ("transpose %x, perm = [2, 0, 3, 1]", "6x1x4x5xf32", "StaticTranspose", {"perm": [2, 0, 3, 1]}),
    (
        "slice %x, offsets = [0, 1, 2, 0], sizes = [1, -1, 3, 4]",
        "1x4x3x4xf32",
        "StaticSlice",
        {"offsets": [0, 1, 2, 0]},
    ),
    (
        "pad %x, before = [0, 1, 0, 2], after = [0, 0, 3, 0], value = 1.5",
        "1x6x9x6xf32",
        "StaticConstantPad",
        {"pre_paddings": [0, 1, 0, 2], "post_paddings": [0, 0, 3, 0], "padding_value": 1.5},
    ),
    *(
        (f"concatenate [{'%x, ' * (n - 1)}%p], axis = 2", f"1x5x{6 * n}x4xf32", f"Concatenate{n}", {"axis": 2})
        for n in range(2, 6)
    ),
    ("fully_connected %x, %matrix, %bias, output_min = 0.0", "1x5x6x8xf32", "FullyConnected", {}),
    ("batch_matrix_multiply %x, %p, transpose_b = true", "1x5x6x6xf32", "BatchMatrixMultiply", {"flags": 1}),
    (
        f"conv2d %x, %filter, %bias, {GEOMETRY}, groups = 2, group_input_channels = 2, group_output_channels = 4",
        "1x3x5x8xf32",
        "Conv2d",
        {"padding_top": 1, "padding_right": 0, "padding_bottom": 2, "padding_left": 1, "dilation_width": 2},
    ),
    (
        f"depthwise_conv2d %x, %depthwise, {GEOMETRY}, groups = 4, group_input_channels = 1, group_output_channels = 2",
        "1x3x5x8xf32",
        "DepthwiseConv2d",
        {"kernel_height": 3, "kernel_width": 2, "subsampling_height": 2, "groups": 4},
    ),
    (
        f"conv_transpose2d %x, %filter, %bias, {GEOMETRY}, adjustment = [1, 0], groups = 2, group_input_channels = 2, "
        "group_output_channels = 4",
        "1x9x7x8xf32",
        "ConvTranspose2d",
        {"adjustment_height": 1, "adjustment_width": 0, "group_input_channels": 2, "group_output_channels": 4},
    ),
    (
        "max_pool2d %x, window = [2, 3], stride = [1, 2], padding = [1, 1, 0, 0], dilation = [2, 1]",
        "1x4x3x4xf32",
        "MaxPooling2d",
        {"pooling_height": 2, "pooling_width": 3, "stride_width": 2, "dilation_height": 2},
    ),
    ("avg_pool2d %x, window = [3, 2], stride = [2, 2], padding = [1, 0, 1, 0]", "1x3x3x4xf32", "AvgPooling2d", {}),
    ("global_avg_pool2d %x", "1x4xf32", "GlobalAvgPooling2d", {}),
    ("argmax_pool2d %x, window = [5, 2]", "1x1x3x4xf32 1x1x3x4xi32", "ArgMaxPooling2d", {"pooling_height": 5}),
    (
        "resize_bilinear2d %x, size = [7, 3], align_corners = true",
        "1x7x3x4xf32",
        "StaticResizeBilinear2D",
        {"new_width": 3},
    ),
]


def parsed(op, results):
    types = ", ".join(f"tensor<{each}>" for each in results.split())
    names = ", ".join(f"%r{i}" for i in range(len(results.split())))
    inner = names.replace("r", "n")
    constants = "\n".join(
        f"%{name} = prim.constant {(torch.randint(-8, 9, dims) / 8).tolist()} : tensor<{'x'.join(map(str, dims))}xf32>"
        for name, dims in CONSTANTS.items()
        if f"%{name}" in op
    )
    context = Context()
    for dialect in (Builtin, Func, aten.Aten, prim.Prim, xnnpack.Xnnpack):
        context.load_dialect(dialect)
    text = f"""func.func @forward(%x: tensor<{SAME}>, %p: tensor<{SAME}>) -> ({types}) {{
        {constants}
        {names} = xnnpack.subgraph -> {types} {{
            {inner} = xnnpack.{op} : {types}
            xnnpack.yield {inner}
        }}
        return {names} : {types}
    }}"""
    module = Parser(context, text).parse_module()
    module.verify()
    return module


def read_payload(buffer, folder):
    from executorch.exir._serialize._flatbuffer import _flatc_decompile

    (delegate,) = read_program(buffer).backend_delegate_data
    magic, _, offset, size = struct.unpack_from("<4x4sHII", delegate.data)
    assert magic == b"XH00"
    (folder / "graph.bin").write_bytes(delegate.data[offset : offset + size])
    schema = files("executorch.backends.xnnpack") / "serialization" / "schema.fbs"
    _flatc_decompile(str(folder), str(schema), str(folder / "graph.bin"), ["--raw-binary"])
    return json.loads(re.sub(r"\binf\b", "Infinity", (folder / "graph.json").read_text()))


@pytest.mark.parametrize(("op", "results", "name", "fields"), NODES, ids=[each[2] for each in NODES])
def test_node(op, results, name, fields, tmp_path, device):
    module, inputs = parsed(op, results), (torch.randn(1, 5, 6, 4), torch.rand(1, 5, 6, 4) + 0.5)
    buffer = emit(module)
    assert_close(run_file(buffer, [inputs])[0], interpret(module, *inputs))

    (node,) = read_payload(buffer, tmp_path)["xnodes"]
    assert node["xnode_union_type"] == f"XNN{name}"
    assert {key: node["xnode_union"][key] for key in fields} == fields
    bounds = {key: float(value) for key, value in re.findall(r"(output_m..) = ([-\d.]+)", op)}
    unbounded = {"output_min": -math.inf, "output_max": math.inf}
    assert node.get("output_min_max", unbounded) == unbounded | bounds


@pytest.mark.devices("runtime-1.6")
def test_the_node_that_1_6_adds(device):
    module, inputs = parsed("approx_gelu %x", SAME), torch.randn(2, 1, 5, 6, 4).unbind()
    assert_close(run_file(emit(module), [inputs])[0], interpret(module, *inputs), 1e-6)


def test_the_table_has_every_node():
    assert {"xnnpack.approx_gelu", *(f"xnnpack.{op.split()[0]}" for op, *_ in NODES)} == {
        node.name for node in xnnpack.NODES
    }
