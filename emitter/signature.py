"""What `load` needs beyond the plan: names, bounds and nesting. The runtime ignores it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from ..dialects import prim
from ..dialects.arguments import LiteralType
from ..dialects.size_syntax import format_sizes
from ..dialects.types import Value, dtype, is_tensor, shape
from ..ir import methods
from ..targets import runtimes
from .nulls import non_null_names

KEY = "xdsl_xnnpack.signature"
VERSION = 2
"""Files of version 1 are right only with XNNPACK's weights cache off, and name no runtime and no non-null method."""


def signature(
    module: ModuleOp,
    weights: str | None = None,
    keys: Iterable[str] = (),
    failures: Mapping[str, Mapping[int, str]] | None = None,
) -> bytes:
    """`weights` names the .ptd, if the file needs one, and `keys` what it needs there.

    `failures` has, for each method, the message of each instruction that is there to fail.
    """
    second_names = non_null_names(module)
    described = {
        function.sym_name.data: {
            "inputs": [
                _input(each, passed, each.index in methods.channels_last_inputs(function))
                for each, passed in zip(function.args, methods.passed_types(function))
            ],
            "written": methods.written_inputs(function),
            "stateful": any(isinstance(op, prim.WriteState) for op in function.body.block.ops),
            "input_nesting": methods.nesting(function, methods.INPUTS),
            "output_nesting": methods.nesting(function, methods.OUTPUTS),
            "non_null": second_names.get(function.sym_name.data),
            **({"guards": guards} if (guards := _guards(function)) else {}),
            **({"failures": found} if failures and (found := failures[function.sym_name.data]) else {}),
            **({"constant": True} if methods.CONSTANT in function.attributes else {}),
        }
        for function in methods.methods(module)
    }
    contents = {"version": VERSION, "runtime": runtimes.oldest_for(module).name, "methods": described}
    return json.dumps(contents | ({"weights": weights, "weight_keys": list(keys)} if weights else {})).encode()


def _input(value: Value, passed: Attribute, channels_last: bool) -> dict[str, Any]:
    name = value.name_hint or ""
    if is_tensor(value):
        dims = [shape(value)[i] for i in (0, 3, 1, 2)] if channels_last else shape(passed)
        sizes = [dim if isinstance(dim, int) else format_sizes([dim]) for dim in dims]
        return {"name": name, "dtype": dtype(value).name, "shape": sizes, "channels_last": channels_last}
    return {"name": name, "literal": value.type.data} if isinstance(value.type, LiteralType) else {"name": name}


def _guards(function: FuncOp) -> dict[str, str]:
    """Each condition on the inputs' sizes, with a size that is negative where it fails."""
    return {each.condition: format_sizes([each.slack]) for each in methods.assumptions(function) if each.slack}
