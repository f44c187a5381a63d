"""prim.assert on the runtime: an error code, and a method that is as it was."""

import pytest
import torch

import xdsl_xnnpack
from support import instructions, run_file

pytestmark = pytest.mark.usefixtures("device")

_CACHE_THEN_ASSERTION = """
func.func @forward(%row: tensor<1x2xf32>, %at: tensor<1xi64>) -> tensor<3x2xf32> {
  %initial = prim.constant [[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]] : tensor<3x2xf32>
  %cache = prim.read_state "cache", %initial : tensor<3x2xf32>
  %new = aten.index_put %cache, [%at], %row : tensor<3x2xf32>
  %twice = aten.add.Tensor %new, %new : tensor<3x2xf32>
  %fine = aten.gt.Scalar %twice, other = 0 : tensor<3x2xi1>
  prim.assert %fine, "a row is not positive"
  prim.write_state %cache, %new
  return %twice : tensor<3x2xf32>
}
"""


@pytest.fixture
def buffer(tmp_path):
    (path := tmp_path / "cache.mlir").write_text(_CACHE_THEN_ASSERTION)
    return xdsl_xnnpack.compile(path, runtime="1.4").buffer


@pytest.mark.devices("wheel", "app", "runtime-1.4", "runtime-1.6")
def test_one_false_element_gives_an_error_code(buffer):
    ((result,),) = run_file(buffer, [(torch.tensor([[5.0, 6.0]]), torch.tensor([1]))])
    assert result.tolist() == [[2, 2], [10, 12], [6, 6]]
    with pytest.raises(RuntimeError, match="the runtime failed"):
        run_file(buffer, [(torch.tensor([[5.0, -6.0]]), torch.tensor([1]))])


@pytest.mark.devices("wheel")
def test_a_failed_call_takes_back_what_it_wrote_in_place(buffer):
    assert "clone" not in instructions(buffer)[1]
    model = xdsl_xnnpack.load(buffer)
    with pytest.raises(RuntimeError):
        model(torch.tensor([[5.0, -6.0]]), torch.tensor([1]))
    assert model(torch.tensor([[7.0, 7.0]]), torch.tensor([0])).tolist() == [[14, 14], [4, 4], [6, 6]]
