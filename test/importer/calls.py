# RUN: %python %s | filecheck %s
"""Arguments, tuples, writes in place, control flow, expansions, locations and refusals."""

import torch
import torch.nn.functional as F
from printing import show
from torch import nn

x = torch.randn(2, 4)

# CHECK-LABEL: case keyword arguments are kept and defaults dropped
# CHECK: [[SUM:%.*]] = aten.add.Tensor [[X:%[^,]*]], {{%.*}}, alpha = 2 :
# CHECK-NEXT: [[GELU:%.*]] = aten.gelu [[SUM]], approximate = "tanh" :
# CHECK-NEXT: aten.var.correction [[GELU]], dim = [1], correction = 0.5 :
show(
    "keyword arguments are kept and defaults dropped",
    lambda x: F.gelu(torch.add(x, x, alpha=2), approximate="tanh").var(1, correction=0.5, keepdim=False),
    x,
)

# CHECK-LABEL: case a number takes the Scalar overload
# CHECK: aten.mul.Scalar {{%.*}}, other = 2 :
# CHECK-NEXT: aten.add.Scalar {{%.*}}, other = 2.0 :
show("a number takes the Scalar overload", lambda x: x * 2 + 2.0, x)

# CHECK-LABEL: case several results are a tuple
# CHECK: [[BOTH:%.*]] = aten.max.dim {{%.*}}, dim = 1 : tuple<tensor<2xf32>, tensor<2xi64>>
# CHECK-NEXT: [[INDICES:%.*]] = prim.getitem [[BOTH]], 1 : tensor<2xi64>
# CHECK-NEXT: return [[INDICES]]
show("several results are a tuple", lambda x: x.max(1).indices, x)

# CHECK-LABEL: case chunk is not retraced away
# CHECK: aten.chunk {{%.*}}, chunks = 3, dim = 1 : tuple<tensor<2x2xf32>, tensor<2x2xf32>>
show("chunk is not retraced away", lambda x: x.chunk(3, 1), x)

# CHECK-LABEL: case other spellings
# CHECK-NOT: assert
# CHECK: aten._to_copy {{%.*}}, dtype = f64 :
# CHECK: aten.full size = [2, 4], fill_value = 1, dtype = f32 :
show("other spellings", lambda x: x.double() + torch.ones_like(x), x)

# CHECK-LABEL: case an op in place gives a new value
# CHECK: [[EXP:%.*]] = aten.exp
# CHECK-NEXT: [[RELU:%.*]] = aten.relu [[EXP]]
# CHECK-NEXT: return [[RELU]]
show("an op in place gives a new value", lambda x: x.exp().relu_(), x)


def write_through_view(x):
    y = x.exp()
    y[:, 1:3].neg_()
    return y


# CHECK-LABEL: case a write through a view reaches its base
# CHECK: [[BASE:%.*]] = aten.exp
# CHECK: [[NEGATED:%.*]] = aten.neg
# CHECK: [[NEW:%.*]] = aten.slice_scatter [[BASE]], [[NEGATED]], dim = 1, start = 1, end = 3 :
# CHECK: return [[NEW]]
show("a write through a view reaches its base", write_through_view, x)

# CHECK-LABEL: case cond
# CHECK: [[FLAG:%.*]] = aten.gt.Scalar
# CHECK-NEXT: prim.cond [[FLAG]] -> tensor<2x4xf32> {
# CHECK-NEXT: aten.sin
# CHECK: } else {
# CHECK-NEXT: aten.cos
show("cond", lambda x: torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,)), x)

# CHECK-LABEL: case an op outside the dialect is expanded
# CHECK-NOT: aten.addcmul
# CHECK: aten.mul
# CHECK: aten.add
show("an op outside the dialect is expanded", lambda x: torch.addcmul(x, x, x), x)


class Block(nn.Module):
    def forward(self, x):
        return x.tanh()


# CHECK-LABEL: case locations
# CHECK: aten.tanh {{.*}} loc("tanh"("0"("{{.*}}calls.py":{{[1-9][0-9]*}}:0)))
show("locations", nn.Sequential(Block()), x, locations=True)


@torch.library.custom_op("example::mystery", mutates_args=())
def mystery(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


mystery.register_fake(torch.empty_like)


class Unknown(nn.Module):
    def forward(self, x):
        y = torch.ops.example.mystery(x)
        return torch.linalg.eigvalsh(y @ y.T)


# CHECK-LABEL: case one error lists every op that cannot be imported
# CHECK-NEXT: CompileError: 2 ops cannot be compiled:
# CHECK-NEXT: example.mystery at {{.*}}calls.py:{{[0-9]+}}
# CHECK-NEXT: aten.linalg_eigvalsh at {{.*}}calls.py:{{[0-9]+}}
show("one error lists every op that cannot be imported", Unknown(), x)
