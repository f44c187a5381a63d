"""The conversions of c/vector_halves.h against torch, for every number of 16 bits and every tie between two."""

import numpy as np
import pytest
import torch

from support import loops
from xdsl_xnnpack.dialects.dtypes import HALVES
from xdsl_xnnpack.ir.torch_bridge import to_array, to_tensor

_ALL_BITS = np.arange(1 << 16, dtype=np.uint16)
_LOW_BITS = np.array(
    [0, 1, 0x0FFF, 0x1000, 0x1001, 0x2000, 0x3000, 0x4000, 0x7FFF, 0x8000, 0x8001, 0xEFFF, 0xF000, 0xFFFF]
)
"""Round the places where either type is cut, which for a subnormal f16 lie higher."""
FLOATS = (_ALL_BITS.astype(np.uint32)[:, None] << 16 | _LOW_BITS.astype(np.uint32)).ravel().view(np.float32)


def conversion(source, target, count):
    given, result = f"memref<{count}x{source}>", f"memref<{count}x{target}>"
    return f"""func.func @{source}_to_{target}(%x: {given}, %out: {result}, %worker: index, %workers: index) {{
      %start = arith.muli %worker, %cL : index
      %step = arith.muli %workers, %cL : index
      scf.for %i = %start to %c{count} step %step {{
        %v = vector.load %x[%i] : {given}, v{source}
        %converted = gen.convert %v : v{source} to v{target}
        vector.store %converted, %out[%i] : {result}, v{target}
      }}
      func.return
    }}
    """


def assert_same_numbers(actual, wanted):
    is_nan = wanted.isnan().numpy()
    assert (to_tensor(actual.copy()).isnan().numpy() == is_nan).all()
    assert actual[~is_nan].tobytes() == to_array(wanted)[~is_nan].tobytes()


@pytest.mark.parametrize("build", loops.BUILDS, ids=str)
def test_conversions_have_torchs_bits(build, tmp_path):
    text = "".join(conversion(each, "f32", len(_ALL_BITS)) + conversion("f32", each, len(FLOATS)) for each in HALVES)
    program = build.program(loops.parse(text, build.lanes), tmp_path)
    for half in HALVES:
        numbers = _ALL_BITS.view(half.numpy)
        assert_same_numbers(program.run(f"{half}_to_f32", numbers), to_tensor(numbers).float())
        assert_same_numbers(program.run(f"f32_to_{half}", FLOATS), to_tensor(FLOATS).to(getattr(torch, half.name)))
