"""Our descriptions of the FlatBuffers tables, against the schemas that come with the installed runtime."""

import importlib.util
import re
from pathlib import Path

import pytest
from xdsl.parser import Parser

from xdsl_xnnpack.backends.xnnpack.node_tables import node_table
from xdsl_xnnpack.dialects import xnnpack
from xdsl_xnnpack.ir.text import context
from xdsl_xnnpack.targets.formats import ET12, ETDUMP, FT01, XN01
from xdsl_xnnpack.targets.formats.tables import Reader, serialize

(INSTALLED,) = map(Path, importlib.util.find_spec("executorch").submodule_search_locations)
SYNONYMS = {"byte": "int8", "ubyte": "uint8", "short": "int16", "int": "int32", "uint": "uint32", "long": "int64"}
SYNONYMS |= {"ulong": "uint64", "float": "float32", "double": "float64"}


class Schema:
    def __init__(self, *paths):
        text = re.sub(r"//.*", "", "".join((INSTALLED / path).read_text("utf-8") for path in paths))
        self.enums = dict(re.findall(r"enum (\w+)\s*:\s*(\w+)", text))
        self.unions = {
            name: re.findall(r"(\w+)(?:\s*:\s*(\w+))?", body)
            for name, body in re.findall(r"union (\w+)\s*{(.*?)}", text, re.S)
        }
        self.tables = {
            name: re.findall(r"(\w+)\s*:\s*([\w.\[\]]+)\s*(?:=\s*([\w-]+))?[^;]*;", body)
            for name, body in re.findall(r"table (\w+)\s*{(.*?)}", text, re.S)
        }

    def slots(self, table):
        """The name, kind and default of each slot. A union has two."""
        for name, kind, default in self.tables[table]:
            if kind in self.unions:
                yield f"{name}_type", "uint8", ""
            plain = self.enums.get((item := kind.strip("[]")).rpartition(".")[2], item)
            yield name, kind.replace(item, SYNONYMS.get(plain, plain)), default


PROGRAM = "exir/_serialize/program.fbs", "exir/_serialize/scalar_type.fbs"
GRAPH = "backends/xnnpack/serialization/schema.fbs"
WEIGHTS = "extension/flat_tensor/serialize/flat_tensor.fbs", PROGRAM[1]
TRACE = "devtools/etdump/etdump_schema_flatcc.fbs"


@pytest.mark.parametrize(("format", "paths"), [(ET12, PROGRAM), (XN01, [GRAPH]), (ETDUMP, [TRACE]), (FT01, WEIGHTS)])
def test_fields_have_the_runtimes_slots_and_kinds(format, paths):
    schema = Schema(*paths)
    for table in vars(format).values():
        slots = list(schema.slots(table.name))
        for name, (slot, kind) in table.fields.items():
            their_name, their_kind, default = slots[slot]
            assert name == their_name
            if "|" in kind:
                members = [member for member, _ in schema.unions[their_kind]]
                assert all(ours in ("_", theirs) for ours, theirs in zip(kind.split("|"), members, strict=False))
                assert kind.count("|") < len(members)
            elif kind == "table":
                assert their_kind in schema.unions
            elif kind != "_":
                assert {"bytes": "[uint8]"}.get(kind, kind) == their_kind, f"{table.name}.{name}"
                assert not default or format is ETDUMP, "the writer omits zeros"


def test_each_node_has_the_code_of_its_table():
    members = Schema(GRAPH).unions["XNodeUnion"]
    chunks = (Path(__file__).parents[1] / "dialects/xnnpack/ops.mlir").read_text("utf-8").split("// -----")
    nodes = [
        op for each in chunks for op in Parser(context(), each).parse_module().walk() if isinstance(op, xnnpack.Node)
    ]
    assert {type(each) for each in nodes} == {
        each for each in xnnpack.Xnnpack.operations if issubclass(each, xnnpack.Node)
    }
    for node in nodes:
        written = node_table(node, 0, lambda value, position: 0).values
        if written["xnode_union_type"] > len(members):
            assert node.runtime_features(), "only a newer runtime may know more nodes"
            continue
        member, shared_table = members[written["xnode_union_type"] - 1]
        assert written["xnode_union"].type.name == (shared_table or member), node.name


def test_what_is_written_reads_back():
    tensor = ET12.Tensor(scalar_type=6, sizes=[2, 3], dim_order=[])
    values = [ET12.EValue(val=each) for each in (tensor, ET12.Double(double_val=-0.0), ET12.Int(int_val=-(2**40)))]
    data = serialize(ET12.Program(execution_plan=[ET12.ExecutionPlan(name="fée", values=values)]), b"ET12")
    (plan,) = Reader(ET12.Program, data).execution_plan
    tensor, zero, large = (each.val for each in plan.values)
    assert (plan.name, plan.inputs, plan.chains, plan.container_meta_type) == ("fée", [], [], None)
    assert (tensor.type, tensor.scalar_type, tensor.sizes, tensor.data_buffer_idx) == (ET12.Tensor, 6, [2, 3], 0)
    assert (str(zero.double_val), large.int_val) == ("-0.0", -(2**40))


def test_an_unknown_field_is_an_error():
    with pytest.raises(KeyError, match="length"):
        serialize(ET12.DataSegment(length=1), b"ET12")
