"""The interpreter finds the mistakes of a kernel that its C would hide."""

import numpy as np
import pytest
import torch
from xdsl.parser import Parser

from support import loops
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.backends.generated import meanings
from xdsl_xnnpack.backends.generated.meanings_of_ops import OutOfBounds
from xdsl_xnnpack.dialects import gen

X = np.arange(8, dtype=np.float32)
LOAD = "%v = vector.load %x[%c0] : memref<8xf32>, vf32\n"
STORE = "vector.store %r, %out[%c0] : memref<8xf32>, vf32\n"
UNWRITTEN = "%tile = memref.alloca() : memref<4xf32>\n%u = vector.load %tile[%c0] : memref<4xf32>, vf32\n"


def run(body, x=X):
    head = "func.func @kernel(%x: memref<8xf32>, %out: memref<8xf32>, %worker: index, %workers: index) {\n"
    return loops.interpret(loops.parse(f"{head}{body}\nfunc.return }}", 4), "kernel", x)


@pytest.mark.parametrize(
    "body",
    [
        "%v = vector.load %x[%c5] : memref<8xf32>, vf32",
        "%at = arith.constant -1 : index\n%v = memref.load %x[%at] : memref<8xf32>",
        LOAD + "vector.store %v, %out[%c5] : memref<8xf32>, vf32",
        LOAD + "%m = vector.create_mask %c2 : vi1\nvector.maskedstore %out[%c7], %m, %v : memref<8xf32>, vi1, vf32",
    ],
)
def test_an_access_outside_a_memref_raises(body):
    with pytest.raises(OutOfBounds, match="a memref that has 8"):
        run(body)


def test_the_bound_is_the_size_of_the_tensor_and_not_the_largest():
    with pytest.raises(OutOfBounds, match="a memref that has 3"):
        run(LOAD, X[:3])


def test_an_operand_that_does_not_fit_is_refused():
    with pytest.raises(CompileError, match="does not fit its type"):
        run(LOAD, X.astype(np.int32))


def test_scratch_that_was_never_written_must_not_reach_the_result():
    with pytest.raises(RuntimeError, match="scratch that it has not written"):
        run(UNWRITTEN + LOAD + "%s = vector.fma %v, %u, %v : vf32\n%r = math.exp %s : vf32\n" + STORE)
    result = run(UNWRITTEN + LOAD + "%r = vector.shuffle %v, %u [3, 2, 1, 0] : vf32, vf32\n" + STORE)
    np.testing.assert_array_equal(result, [3, 2, 1, 0, *[np.nan] * 4])


def test_each_worker_of_a_parallel_call_runs():
    result = run("%s = memref.load %x[%workers] : memref<8xf32>\nmemref.store %s, %out[%worker] : memref<8xf32>")
    np.testing.assert_array_equal(result, [3, 3, 3, *[np.nan] * 5])


def test_the_integers_give_the_shape_of_a_result_that_varies():
    text = """
      !rows = tensor<?x2xi1, #aten.dims<n where n in [1, 4]>>
      func.func @forward(%x: tensor<8xi1>, %n: !aten.int<n where n in [1, 4]>) {
        %0 = gen.call @start(%x, %n) : !rows {about = #prim.record<{}>, origins = []}
        return
      }
      gen.library "neon" lanes 4 {
        func.func @start(%x: memref<8xi8>, %n: index, %out: memref<8xi8>, %worker: index, %workers: index) {
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %count = arith.addi %n, %n : index
          scf.for %i = %zero to %count step %one {
            %flag = memref.load %x[%i] : memref<8xi8>
            memref.store %flag, %out[%i] : memref<8xi8>
          }
          func.return
        }
      }"""
    module = Parser(loops.CONTEXT, text).parse_module()
    call = next(op for op in module.walk() if isinstance(op, gen.Call))
    flags = torch.arange(8) % 3 == 0
    assert torch.equal(meanings.run(call, [flags, 3])[0], flags[:6].view(3, 2))
