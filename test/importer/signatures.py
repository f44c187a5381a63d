# RUN: %python %s | filecheck %s
"""Inputs, outputs, weights, state and symbolic sizes."""

import torch
from printing import show
from torch import nn
from torch.export import Dim

from support.numeric import function

x = torch.randn(2, 3)

# CHECK-LABEL: case every dtype
# CHECK: func.func @forward(
# CHECK-SAME: tensor<1xi1>, {{.*}}xui8>, {{.*}}xi8>, {{.*}}xi16>, {{.*}}xi32>, {{.*}}xi64>,
# CHECK-SAME: tensor<1xf16>, {{.*}}xbf16>, {{.*}}xf32>, {{.*}}xf64>, {{.*}}xcomplex<f32>>, {{.*}}xf8E5M2>)
names = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 float8_e5m2"
show("every dtype", lambda *xs: xs, *(torch.zeros(1, dtype=getattr(torch, name)) for name in names.split()))


class Nested(nn.Module):
    def forward(self, pair, *, scale):
        return {"sum": pair[0] + pair[1]["b"] * scale, "rest": [None, 3]}


# CHECK-LABEL: case nested inputs and outputs
# CHECK: func.func @forward({{.*}}, %scale: !prim.literal<2>)
# CHECK-SAME: -> (tensor<2x3xf32>, !prim.literal<none>, !prim.literal<3>)
# CHECK-SAME: prim.inputs = "(([0, {'b': 1}],), {'scale': 2})"
# CHECK-SAME: prim.outputs = "{'sum': 0, 'rest': [1, 2]}"
show("nested inputs and outputs", Nested(), [x, {"b": x + 1}], kwargs={"scale": 2})

# CHECK-LABEL: case parameters, buffers and lifted constants
# CHECK: %weight = prim.constant [1.0, 2.0, 3.0] : tensor<3xf32>
# CHECK-NEXT: aten.mul.Tensor {{%.*}}, %weight
# CHECK: %offset = prim.constant [-0.0, inf, nan] : tensor<3xf32>
# CHECK: prim.constant [4, 5, 6] : tensor<3xi64>
# CHECK-NOT: unused
model = function(
    lambda self, x: x * self.weight + self.offset - torch.tensor([4, 5, 6]),
    weight=nn.Parameter(torch.tensor([1.0, 2.0, 3.0])),
    offset=torch.tensor([-0.0, torch.inf, torch.nan]),
    unused=torch.ones(2),
)
show("parameters, buffers and lifted constants", model, x)

# CHECK-LABEL: case a tied weight is one constant
# CHECK: [[WEIGHT:%.*]] = prim.constant
# CHECK-NEXT: [[FIRST:%.*]] = aten.linear {{%.*}}, [[WEIGHT]] :
# CHECK-NEXT: aten.linear [[FIRST]], [[WEIGHT]] :
tied = nn.Sequential(nn.Linear(3, 3, bias=False), nn.Linear(3, 3, bias=False))
tied[1].weight = tied[0].weight
show("a tied weight is one constant", tied, x)

# CHECK-LABEL: case a large weight stays out of the text
# CHECK: prim.constant elided : tensor<100x3xf32>
show("a large weight stays out of the text", nn.Linear(3, 100, bias=False), x)

# CHECK-LABEL: case a written buffer is state
# CHECK: [[INITIAL:%.*]] = prim.constant 0.0 : tensor<2x3xf32>
# CHECK-NEXT: [[STATE:%.*]] = prim.read_state "total", [[INITIAL]]
# CHECK-NEXT: [[SUM:%.*]] = aten.add.Tensor [[STATE]],
# CHECK: prim.write_state [[STATE]], [[SUM]]
show("a written buffer is state", function(lambda self, x: self.total.add_(x) * 2, total=torch.zeros(2, 3)), x)

# CHECK-LABEL: case a written input is returned first
# CHECK: -> (tensor<2x3xf32> {prim.writes_input = 0 : i64}, tensor<f32>)
# CHECK: [[RELU:%.*]] = aten.relu
# CHECK: return [[RELU]],
show("a written input is returned first", lambda x: x.relu_().sum(), x)

# CHECK-LABEL: case a channels-last input is its memory
# CHECK: ([[X:%.*]]: tensor<1x4x5x3xf32> {prim.channels_last})
# CHECK-NEXT: aten.permute [[X]], dims = [0, 3, 1, 2] : tensor<1x3x4x5xf32>
image = torch.randn(1, 3, 4, 5).to(memory_format=torch.channels_last)
show("a channels-last input is its memory", torch.relu, image)

# CHECK-LABEL: case symbolic sizes
# CHECK: ([[X:%.*]]: tensor<?x3xf32, #aten.dims<[[N:\w+]] where {{\w+}} in [2, 16]>>)
# CHECK: aten.cat {{.*}} : tensor<?x3xf32, #aten.dims<2 * [[N]] where [[N]] in [2, 16]>>
# CHECK: [[SIZE:%.*]] = aten.sym_size.int [[X]], dim = 0 : !aten.int<[[N]] where
# CHECK: aten.view {{%.*}}, size = {{\[}}[[SIZE]], 6]
batch = {0: Dim("batch", min=2, max=16)}
show("symbolic sizes", lambda x: torch.cat([x, x]).view(x.shape[0], 6), x, dynamic_shapes=[batch])
