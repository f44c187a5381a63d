"""The graph of a .pt2, checked before torch reads it.

torch evaluates its size expressions as Python, pastes its names into source code, calls whatever function it names, and
imports the modules that its containers name. So each string must be of a form that can do none of that.
"""

import ast
import dataclasses
import json
import re
from collections.abc import Iterator
from functools import cache, reduce
from typing import Any

import sympy
import torch

from ...base.errors import CompileError
from ...base.torch_internals import (
    HigherOrderOperator,
    OpOverload,
    SerdeUnion,
    dict_to_dataclass,
    predispatch,
    sympy_functions,
)
from ...base.torch_internals import serde_schema as schema
from ...ir.harmless_ops import require_harmless

SAVE_AGAIN = "export the model again, and write it with torch.export.save"

_IDENTIFIERS = ("name", "as_name", "forward_arg_names")
_PATHS = ("parameter_name", "buffer_name", "tensor_constant_name", "user_input_name", "fqn")
_DATA = ("as_string", "as_strings", "metadata", "guards_code", "field_names", "type", "verifiers", "torch_version")
"""Strings that are only ever quoted or looked up. The guards are parsed, and never run."""
_USED_METADATA = ("stack_trace", "nn_module_stack")

_ARITHMETIC = re.compile(
    r"_operator\.(getitem|add|sub|mul|truediv|floordiv|mod|pow|neg|pos|abs|eq|ne|lt|le|gt|ge|and_|or_|not_|[lr]shift)"
    r"|math\.(ceil|floor|trunc)|torch\._?sym_[a-z0-9]+"
    r"|torch\.fx\.experimental\.symbolic_shapes\.cast_symbool_to_symint_guardless"
)
_SYMPY = {
    *("Integer", "Rational", "Add", "Mul", "Pow", "Mod", "Max", "Min", "Abs", "floor", "ceiling"),
    *("Equality", "Unequality", "LessThan", "GreaterThan", "StrictLessThan", "StrictGreaterThan", "Eq", "Ne"),
    *("And", "Or", "Not", "Xor", "ITE", "Piecewise", "ExprCondPair"),
}
_WITH_TEXT = {"Symbol": re.compile(r"[a-z_]+\d+"), "Float": re.compile(r"[-+.\de]+|[-+]?inf|nan")}
_ATOM = re.compile(r"[a-z]+\d+|true|false|oo|int_oo|zoo|nan")


def checked_program(text: bytes) -> schema.ExportedProgram:
    program: Any = dict_to_dataclass(schema.ExportedProgram, json.loads(text))
    _check(program, "")
    return program


def _check(value: object, field: str) -> None:
    if isinstance(value, str):
        _check_text(value, field)
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            _check(each, field)
    elif isinstance(value, schema.CustomObjArgument | schema.InputToCustomObjSpec):
        raise CompileError("it holds an object that is no tensor, and reading that could run code; export without it")
    elif isinstance(value, SerdeUnion):
        _check(value.value, str(value.type))
    elif dataclasses.is_dataclass(value):
        if isinstance(value, schema.Node):
            value.metadata = {key: value.metadata[key] for key in _USED_METADATA if key in value.metadata}
        if isinstance(value, schema.ModuleCallSignature):
            value.in_spec, value.out_spec = _plain_spec(value.in_spec, True), _plain_spec(value.out_spec, False)
        for name, each in vars(value).items():
            _check(each, name)


def _check_text(text: str, field: str) -> None:
    if field in ("target", "as_operator"):
        _check_operator(text)
    elif field == "expr_str":
        _require(_is_size(text), "size", text)
    elif field in _IDENTIFIERS:
        _require(re.fullmatch(r"\w*", text), "name", text)
    elif field in _PATHS:
        _require(text.isprintable() and not {'"', "\\"} & set(text), "name", text)
    elif field not in (*_DATA, "in_spec", "out_spec"):
        _require(re.fullmatch(r"[-\w.]*", text) and not field.startswith("as_"), field, text)


def _require(is_safe: object, what: str, text: str) -> None:
    if not is_safe:
        raise CompileError(f"it has the {what} {text[:80]!r}, and reading that could run code; {SAVE_AGAIN}")


def _check_operator(name: str) -> None:
    _require(re.fullmatch(r"[\w.]+", name), "operator", name)
    if not name.startswith("torch.ops."):
        module, _, function = name.rpartition(".")
        is_vmap = (
            module == predispatch.__name__ and getattr(vars(predispatch).get(function), "__module__", "") == module
        )
        _require(is_vmap or _ARITHMETIC.fullmatch(name), "operator", name)
        return
    try:
        op = reduce(getattr, name.split(".")[2:], torch.ops)
    except AttributeError:
        advice = "import the module that registers it with torch, and compile from Python"
        raise CompileError(f"its op {name.removeprefix('torch.ops.')} is not known; {advice}") from None
    _require(isinstance(op, OpOverload | HigherOrderOperator), "operator", name)
    if isinstance(op, OpOverload):
        require_harmless(op)


@cache
def _is_size(text: str) -> bool:
    try:
        return text.isascii() and text.isprintable() and _is_arithmetic(ast.parse(text, mode="eval").body)
    except SyntaxError:
        return False


def _is_arithmetic(node: ast.expr) -> bool:
    match node:
        case ast.Constant(int() | float()):
            return True
        case ast.Name(name):
            return bool(_ATOM.fullmatch(name))
        case ast.UnaryOp(_, operand):
            return _is_arithmetic(operand)
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
            return _is_arithmetic(left) and _is_arithmetic(right)
        case ast.Call(ast.Name(name), [ast.Constant(str() as text)], keywords) if name in _WITH_TEXT:
            return bool(_WITH_TEXT[name].fullmatch(text)) and all(_is_arithmetic(each.value) for each in keywords)
        case ast.Call(ast.Name(name), arguments, []):
            return (name in _SYMPY or _is_torchs_function(name)) and all(map(_is_arithmetic, arguments))
    return False


def _is_torchs_function(name: str) -> bool:
    found = vars(sympy_functions).get(name)
    return isinstance(found, type) and issubclass(found, sympy.Basic) and found.__module__ == sympy_functions.__name__


def _plain_spec(text: str, is_of_arguments: bool) -> str:
    protocol, spec = json.loads(text)
    plain = _plain(spec)
    for keyword in _keywords(plain) if is_of_arguments else ():
        _require(re.fullmatch(r"\w+", keyword), "keyword", keyword)
    return json.dumps([protocol, plain])


def _keywords(arguments: dict[str, Any]) -> Iterator[str]:
    for each in arguments["children_spec"]:
        yield from map(str, json.loads(each["context"]) if each["type"] == "builtins.dict" else ())


def _plain(spec: dict[str, Any]) -> dict[str, Any]:
    """As tuples, lists and dicts, so that no class is needed. One with named fields becomes a dict."""
    if spec["type"] is None:
        return {"type": None, "context": None, "children_spec": []}
    children, fields = list(map(_plain, spec["children_spec"])), spec["context"]
    fields = json.loads(fields) if isinstance(fields, str) and fields.startswith("[") else fields
    if isinstance(fields, list) and fields and isinstance(fields[0], list):
        fields = fields[0]  # a dataclass also lists the fields that are None
    if isinstance(fields, list) and len(fields) == len(children) and all(isinstance(f, str | int) for f in fields):
        return {"type": "builtins.dict", "context": json.dumps(fields), "children_spec": children}
    kind = "builtins.list" if spec["type"] == "builtins.list" else "builtins.tuple"
    return {"type": kind, "context": "null", "children_spec": children}
