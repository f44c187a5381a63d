"""Methods that take or give null values, which the Java and Swift bindings can do neither of.

The runtime wants the exact kind of value in each slot, so one method cannot serve both them and a caller that passes
null. The file holds such a method twice: as it is, and under a second name without those slots.
"""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from ..dialects.arguments import LiteralType
from ..ir.methods import methods

_SUFFIX = "_non_null"


def is_null_input(type: Attribute) -> bool:
    """No binding passes a string, so null stands for the one that export fixed."""
    return isinstance(type, LiteralType) and isinstance(type.data, str | None)


def is_null_output(type: Attribute) -> bool:
    return isinstance(type, LiteralType) and type.data is None


def non_null_names(module: ModuleOp) -> dict[str, str]:
    """The second name of each method that needs one."""
    names = {each.sym_name.data for each in methods(module)}
    found: dict[str, str] = {}
    for name in (each.sym_name.data for each in methods(module) if _has_nulls(each)):
        found[name] = name + _SUFFIX
        while found[name] in names:
            found[name] += "_"
        names.add(found[name])
    return found


def _has_nulls(method: FuncOp) -> bool:
    type = method.function_type
    return any(map(is_null_input, type.inputs)) or any(map(is_null_output, type.outputs))
