"""Final modules with hand-written kernels, for testing their library apart from the passes that make kernels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from xdsl.parser import Parser

from xdsl_xnnpack.backends.generated.library import Kernels
from xdsl_xnnpack.dialects import prim
from xdsl_xnnpack.dialects.constants.blob import Blob
from xdsl_xnnpack.emitter import emit
from xdsl_xnnpack.ir.settings import settle
from xdsl_xnnpack.ir.text import context
from xdsl_xnnpack.targets.vector_units import units_for

from .. import devices
from ..runtime import run_file

ROWS, MOST = 300, 9

# Each worker takes every workers-th element of the result.
_LOOP = """
    %zero = arith.constant 0 : index
    %width = arith.constant {width} : index
    %count = arith.muli %n, %width : index
    scf.for %i = %worker to %count step %workers {{
      %row = arith.divui %i, %width : index
      %start = arith.muli %row, %width : index
      %column = arith.subi %i, %start : index"""

_FUNCTIONS = """
  func.func @lookup(%table: {table}, %ids: {ids}, %n: index, %out: {rows}, %worker: index, %workers: index) {{
    {loop}
      %id = memref.load %ids[%row] : {ids}
      %wanted = arith.index_cast %id : i64 to index
      %limit = arith.constant {limit} : index
      gen.require_in_range %wanted, %limit
      %first = arith.muli %wanted, %width : index
      %at = arith.addi %first, %column : index
      %found = memref.load %table[%at] : {table}
      memref.store %found, %out[%i] : {rows}
    }}
    func.return
  }}
  func.func @scale(%x: {rows}, %by: {row}, %n: index, %out: {rows}, %worker: index, %workers: index) {{
    %kept = memref.alloca() : memref<{lanes}xf32>
    {loop}
      %a = memref.load %x[%i] : {rows}
      %b = memref.load %by[%column] : {row}
      %as = vector.broadcast %a : f32 to {vector}
      %bs = vector.broadcast %b : f32 to {vector}
      %products = arith.mulf %as, %bs : {vector}
      vector.store %products, %kept[%zero] : memref<{lanes}xf32>, {vector}
      %product = memref.load %kept[%zero] : memref<{lanes}xf32>
      memref.store %product, %out[%i] : {rows}
    }}
    func.return
  }}
  func.func @sign(%n: index, %out: {marks}, %worker: index, %workers: index) {{
    %one = arith.constant 1 : index
    %more = arith.addi %n, %one : index
    %two = arith.constant 2 : index
    %half = arith.divui %more, %two : index
    %mark = arith.index_cast %workers : index to i64
    scf.for %i = %worker to %half step %workers {{
      memref.store %mark, %out[%i] : {marks}
    }}
    func.return
  }}"""

_METHOD = """
func.func @{name}(%ids: tensor<?xi64, {n}>) -> ({rows}, {marks}) {{
  %table = prim.constant 0.0 : tensor<{limit}x{width}xf32>
  %by = prim.constant 0.0 : tensor<{width}xf32>
  %n = aten.sym_size.int %ids, dim = 0 : !aten.int<n where n in [1, {most}]>
  %rows, %marks = prim.delegate "generated" -> {rows}, {marks} {{
    %0 = gen.call @lookup(%table, %ids, %n) : {rows} {{parallel, {about}}}
    %1 = gen.call @scale(%0, %by, %n) : {rows} {{{about}}}
    %2 = gen.call @scale(%1, %by, %n) : {rows} {{parallel, {about}}}
    %3 = gen.call @scale(%2, %by, %n) : {rows} {{parallel, {about}}}
    %4 = gen.call @sign(%n) : {marks} {{parallel, {about}}}
    prim.yield %3, %4
  }}
  func.return %rows, %marks : {rows}, {marks}
}}"""


def _text(width, target, methods):
    def library(unit):
        memrefs = {"table": ROWS * width, "rows": MOST * width, "row": width}
        types = {name: f"memref<{count}xf32>" for name, count in memrefs.items()}
        types |= {"ids": f"memref<{MOST}xi64>", "marks": f"memref<{(MOST + 1) // 2}xi64>"}
        loop, vector = _LOOP.format(width=width), f"vector<{unit.lanes}xf32>"
        functions = _FUNCTIONS.format(**types, loop=loop, vector=vector, lanes=unit.lanes, limit=ROWS)
        return f'gen.library "{unit.name}" lanes {unit.lanes} {{{functions}\n}}'

    n = f"#aten.dims<n where n in [1, {MOST}]>"
    fields = {
        "rows": f"tensor<?x{width}xf32, {n}>",
        "marks": f"tensor<?xi64, #aten.dims<floordiv(n + 1, 2) where n in [1, {MOST}]>>",
        "about": 'about = #prim.record<{ops = ["aten.mul.Tensor"], flops = 1}>, origins = []',
    }
    functions = [_METHOD.format(**fields, name=name, n=n, width=width, limit=ROWS, most=MOST) for name in methods]
    return "\n".join([*functions, *map(library, units_for(target))])


@dataclass
class Lookup:
    """Gives table[ids] * by * by * by, and the number of workers once for every two ids. Only the table is large."""

    width: int = 5
    seed: int = 0
    target: str | None = None
    methods: tuple[str, ...] = ("forward",)

    def __post_init__(self):
        random = np.random.default_rng(self.seed)
        self.table, self.by = (random.standard_normal(each, np.float32) for each in ((ROWS, self.width), self.width))

    @cached_property
    def module(self):
        target = self.target or devices.current.target
        module = Parser(context(), _text(self.width, target, self.methods)).parse_module()
        for op in module.walk():
            if isinstance(op, prim.Constant):
                op.value = prim.BlobAttr(Blob.of(self.table if len(op.blob.shape) == 2 else self.by))
        settle(module, {"runtime": devices.current.runtime, "target": target, "kernels": "generated"})
        module.verify()
        return module

    @property
    def file(self):
        return emit(self.module)

    @property
    def kernels(self):
        return Kernels.of(self.module)

    @property
    def library(self):
        return self.kernels.built()

    def run(self, *calls):
        return run_file(self.file, calls, libraries=[self.library])

    def expected(self, ids):
        by = torch.from_numpy(self.by)
        return torch.from_numpy(self.table)[ids] * by * by * by
