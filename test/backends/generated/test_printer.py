"""The printed C against the interpreter, bit for bit, on loops that hold every op; and what the printer refuses."""

import itertools
import re
from functools import cache

import numpy as np
import pytest

from support import loops
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.backends.generated.printer import print_function

N = 64
SPECIAL = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    1e-40,
    200.7,
    8388609,
    2**31,
    -(2**31),
    3e9,
    1e19,
    np.inf,
    -np.inf,
    np.nan,
]
TAIL = "%worker: index, %workers: index"


def numbers(element, seed, size=N):
    rng = np.random.default_rng(seed)
    if element == "f32":
        return rng.permutation(np.resize([*SPECIAL, *rng.normal(0, 3, 47)], size)).astype(np.float32)
    limits = np.iinfo(f"int{element[1:]}")
    anywhere = rng.integers(limits.min, limits.max, 30)
    return rng.permutation(np.resize([limits.min, limits.max, *anywhere, *rng.integers(-1, 2, 32)], size)).astype(
        limits.dtype
    )


def lanewise(lanes):
    """By name: the elements of %x and %y, that of the result, and ops that each give one row of it as `%r`."""
    relations = ("eq", "ne", "lt", "le", "gt", "ge")
    integers, elements = ("i64", "i32", "i8"), ("f32", "i64", "i32", "i8")
    picks = ", ".join(str((5 * lane + 3) % (2 * lanes)) for lane in range(lanes))
    masks = '%p = gen.compare "lt", %x, %y : vi32 -> vi1; %q = gen.convert %x : vi32 to vi1;'
    as_bool = "; %r = gen.convert %m : vi1 to vi8"

    def bounded(op, bound):
        return (
            f"%k = arith.constant {bound} : f32; %b = vector.broadcast %k : f32 to vf32; %r = arith.{op} %x, %b : vf32"
        )

    def reduced(how):
        return f"%s = vector.reduction <{how}>, %x : vf32 into f32; %r = vector.broadcast %s : f32 to vf32"

    floats = [
        *(f"%r = arith.{op} %x, %y : vf32" for op in ("addf", "subf", "mulf", "divf")),
        *(f"%r = math.{op} %x : vf32" for op in ("absf", "sqrt", "floor", "ceil", "trunc", "roundeven")),
        "%n = arith.negf %x : vf32; %r = arith.negf %n : vf32",
        "%p = arith.mulf %x, %y : vf32; %n = arith.negf %p : vf32; %r = arith.addf %n, %x : vf32",
        "%p = arith.mulf %x, %y : vf32; %n = arith.negf %p : vf32; %r = vector.fma %x, %y, %n : vf32",
        "%d = arith.subf %x, %y : vf32; %r = arith.subf %y, %d : vf32",
        "%d = arith.mulf %x, %y : vf32; %r = arith.divf %y, %d : vf32",
        "%e = vector.extract %y[3] : f32 from vf32; %b = vector.broadcast %e : f32 to vf32; "
        "%r = vector.fma %b, %x, %y : vf32",
        "%k = arith.constant -0.0 : f32; %r = vector.broadcast %k : f32 to vf32",
        "%r = arith.constant dense<1.0e-45> : vf32",
        "%m = vector.create_mask %c3 : vi1; %r = gen.select %m, %x, %y : vi1, vf32",
        reduced("add"),
    ]
    extrema = [
        *(f"%r = arith.{op} %x, %y : vf32" for op in ("maximumf", "minimumf")),
        *(bounded(op, bound) for op in ("maximumf", "minimumf") for bound in ("0.1", "0xFF800000", "0x7FC00000")),
        *map(reduced, ("maximumf", "minimumf")),
    ]
    bits = [
        *(f"{masks} %m = arith.{op} %p, %q : vi1{as_bool}" for op in ("andi", "ori", "xori")),
        *(f'{masks} %m = gen.compare "{relation}", %p, %q : vi1 -> vi1{as_bool}' for relation in relations),
        f"{masks} %k = arith.constant true; %t = vector.broadcast %k : i1 to vi1; "
        f"%m = gen.select %p, %q, %t : vi1, vi1{as_bool}",
        f"{masks} %e = vector.extract %p[1] : i1 from vi1; %m = vector.insert %e, %q[2] : i1 into vi1{as_bool}",
        f"{masks} %f = vector.create_mask %c2 : vi1; %b = arith.andi %p, %f : vi1; "
        f"%s = vector.reduction <or>, %b : vi1 into i1; %m = vector.broadcast %s : i1 to vi1{as_bool}",
    ]
    cases = {"floats": ("f32", "f32", floats), "extrema": ("f32", "f32", extrema), "bits": ("i32", "i8", bits)}
    for each in integers:
        ops = ("addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi")
        least = f"%r = arith.constant dense<{np.iinfo(f'int{each[1:]}').min}> : v{each}"
        cases[f"arithmetic_{each}"] = each, each, [*(f"%r = arith.{op} %x, %y : v{each}" for op in ops), least]
    for each in elements:
        chosen = f"%r = gen.select %m, %x, %y : vi1, v{each}"
        rows = [f'%m = gen.compare "{relation}", %x, %y : v{each} -> vi1; {chosen}' for relation in relations]
        rows.append(f"%r = vector.shuffle %x, %y [{picks}] : v{each}, v{each}")
        rows.append(
            f"%e = vector.extract %y[1] : {each} from v{each}; %r = vector.insert %e, %x[2] : {each} into v{each}"
        )
        rows.append(f"%m = gen.convert %x : v{each} to vi1; %r = gen.convert %m : vi1 to v{each}")
        cases[f"lanes_{each}"] = each, each, rows
    for source, target in itertools.permutations(elements, 2):
        cases[f"{source}_to_{target}"] = source, target, [f"%r = gen.convert %x : v{source} to v{target}"]
    return cases


def lanewise_function(name, source, target, rows):
    given, result = f"memref<{N}x{source}>", f"memref<{N * len(rows)}x{target}>"
    body = ""
    for index, row in enumerate(rows):
        row += f"; %o = arith.addi %i, %c{index * N} : index; vector.store %r, %out[%o] : {result}, v{target}\n"
        body += re.sub(r"%([a-hj-wz])\b", rf"%\g<1>{index}x", row).replace(";", "\n")
    return f"""func.func @{name}(%xs: {given}, %ys: {given}, %out: {result}, {TAIL}) {{
      scf.for %i = %c0 to %c{N} step %cL {{
        %x = vector.load %xs[%i] : {given}, v{source}
        %y = vector.load %ys[%i] : {given}, v{source}
        {body}
      }}
      func.return
    }}"""


def partial_function(name, element, count):
    """Copies the last `count` elements, and gives the whole vector that it loaded before them."""
    type = f"memref<{N}x{element}>"
    return f"""func.func @{name}(%x: {type}, %n: index, %out: {type}, {TAIL}) {{
      %zeros = arith.constant dense<{"0.0" if element == "f32" else "0"}> : v{element}
      %mask = vector.create_mask {count} : vi1
      %v = vector.maskedload %x[%c0], %mask, %zeros : {type}, vi1, v{element} into v{element}
      vector.store %v, %out[%c0] : {type}, v{element}
      vector.maskedstore %out[%cL], %mask, %v : {type}, vi1, v{element}
      func.return
    }}"""


STRUCTURES = f"""
// Variables that trade places, one that starts an inner loop twice, and names that C or the header has taken.
func.func @carried(%float: memref<64xf32>, %vload: index, %out: memref<64xf32>, {TAIL}) {{
  %vfma = vector.load %float[%c0] : memref<64xf32>, vf32
  %LANES = vector.load %float[%c16] : memref<64xf32>, vf32
  %int64_t, %vi1, %for = scf.for %if = %c0 to %vload step %c1
      iter_args(%a = %vfma, %b = %LANES, %a.b = %vfma) -> (vf32, vf32, vf32) {{
    %inner, %twin = scf.for %j = %c0 to %if step %c1 iter_args(%s = %a.b, %t = %a.b) -> (vf32, vf32) {{
      %once = vector.fma %a, %b, %s : vf32
      %twice = vector.fma %t, %b, %once : vf32
      %outer = vector.fma %t, %t, %LANES : vf32
      scf.yield %twice, %outer : vf32, vf32
    }}
    %less = arith.subf %inner, %twin : vf32
    scf.yield %b, %a, %less : vf32, vf32, vf32
  }}
  vector.store %int64_t, %out[%c0] : memref<64xf32>, vf32
  vector.store %vi1, %out[%c16] : memref<64xf32>, vf32
  vector.store %for, %out[%c32] : memref<64xf32>, vf32
  func.return
}}
// Loads whose only use comes after a store to the same place.
func.func @staged(%x: memref<64xf32>, %out: memref<64xf32>, {TAIL}) {{
  %odd = memref.alloca() : memref<3xf32>
  %tile = memref.alloca() : memref<16xf32>
  %first = vector.load %x[%c0] : memref<64xf32>, vf32
  %second = vector.load %x[%c16] : memref<64xf32>, vf32
  vector.store %first, %tile[%c0] : memref<16xf32>, vf32
  %old = vector.load %tile[%c0] : memref<16xf32>, vf32
  %scalar = memref.load %tile[%c1] : memref<16xf32>
  vector.store %second, %tile[%c0] : memref<16xf32>, vf32
  memref.store %scalar, %odd[%c2] : memref<3xf32>
  %new = vector.load %tile[%c0] : memref<16xf32>, vf32
  %change = arith.subf %new, %old : vf32
  vector.store %change, %out[%c0] : memref<64xf32>, vf32
  %kept = memref.load %odd[%c2] : memref<3xf32>
  memref.store %kept, %out[%c63] : memref<64xf32>
  func.return
}}
func.func @lookup(%table: memref<64xf32>, %ids: memref<8xi32>, %out: memref<8xf32>, {TAIL}) {{
  scf.for %i = %worker to %c8 step %workers {{
    %id = memref.load %ids[%i] : memref<8xi32>
    %at = arith.index_cast %id : i32 to index
    gen.require_in_range %at, %c64
    gen.prefetch %table[%c100000] : memref<64xf32>
    %found = memref.load %table[%at] : memref<64xf32>
    memref.store %found, %out[%i] : memref<8xf32>
  }}
  func.return
}}
func.func @indices(%n: index, %m: index, %out: memref<8xi64>, {TAIL}) {{
  %huge = arith.muli %c2000000000, %c3 : index
  %minus = arith.constant -5 : index
  scf.for %i = %c0 to %c8 step %c1 {{
    %d = arith.subi %i, %minus : index
    %e = arith.subi %m, %d : index
    %p = arith.muli %e, %huge : index
    %q = arith.divui %n, %c3 : index
    %low = arith.minsi %q, %i : index
    %high = arith.maxsi %m, %i : index
    %from = arith.cmpi sge, %i, %c2 : index
    %until = arith.cmpi slt, %i, %n : index
    %inside = arith.andi %from, %until : i1
    %chosen = scf.if %inside -> (index) {{
      %sum = arith.addi %p, %low : index
      scf.yield %sum : index
    }} else {{
      scf.yield %high : index
    }}
    %wide = arith.index_cast %chosen : index to i64
    memref.store %wide, %out[%i] : memref<8xi64>
    {
    "".join(
        f'''%{relation} = arith.cmpi {relation}, %i, %c{at} : index
    scf.if %{relation} {{
      %k = arith.constant {at} : i64
      memref.store %k, %out[%i] : memref<8xi64>
    }}
    '''
        for relation, at in (("sle", 0), ("sgt", 6), ("eq", 3))
    )
}
    %other = arith.cmpi ne, %n, %m : index
    scf.if %other {{
    }} else {{
      %none = arith.constant -1 : i64
      memref.store %none, %out[%i] : memref<8xi64>
    }}
  }}
  func.return
}}
"""


@cache
def module_for(lanes):
    functions = [lanewise_function(name, *case) for name, case in lanewise(lanes).items()]
    functions += [partial_function(f"first_{each}", each, "%n") for each in ("f32", "i64", "i32", "i8")]
    functions += [partial_function(f"first_{count}", "f32", f"%c{count}") for count in range(1, lanes + 1)]
    return loops.parse("\n".join([*functions, STRUCTURES]), lanes)


@pytest.fixture(scope="module", params=loops.BUILDS, ids=str)
def built(request, tmp_path_factory):
    build = request.param
    return build.lanes, build.program(module_for(build.lanes), tmp_path_factory.mktemp("kernels"))


def check(program, name, *operands, size=None):
    actual, expected = (
        program.run(name, *operands, size=size),
        loops.interpret(program.module, name, *operands, size=size),
    )
    np.testing.assert_array_equal(actual, expected, err_msg=name)
    if name != "extrema":  # which of two zeros is the larger is up to the CPU, in torch too
        assert (np.signbit(actual) == np.signbit(expected))[actual == 0].all(), name
    return actual


def test_ops_on_lanes(built):
    lanes, program = built
    for name, (element, _, _) in lanewise(lanes).items():
        check(program, name, numbers(element, 0), numbers(element, 1))


def test_part_of_a_vector_at_the_edge_of_a_page(built):
    lanes, program = built
    for count in range(1, lanes + 1):
        integers = ("i64", "i32", "i8") if count in (1, lanes - 1, lanes) else ()
        for name, element in [(count, "f32"), *((each, each) for each in ("f32", *integers))]:
            x = numbers(element, count)[:count]
            actual = check(program, f"first_{name}", x, count, size=lanes + count)
            np.testing.assert_array_equal(actual, np.concatenate([x, np.zeros(lanes - count, x.dtype), x]))


def test_loops_branches_and_scratch(built):
    _, program = built
    x = np.random.default_rng(0).uniform(-1, 1, N).astype(np.float32)
    for rounds in (0, 1, 4):
        check(program, "carried", x, rounds)
    check(program, "staged", x)
    for sizes in ((6, 2), (5, -9), (4, 4)):
        check(program, "indices", *sizes)


def test_an_index_out_of_range_fails_the_call(built):
    _, program = built
    table, ids = numbers("f32", 0), np.array([0, 63, 5, 5, 1, 2, 3, 4], np.int32)
    np.testing.assert_array_equal(check(program, "lookup", table, ids), table[ids])
    for ids[7] in (-1, 64):
        with pytest.raises(IndexError):
            program.run("lookup", table, ids)
        with pytest.raises(IndexError, match=f"index {ids[7]} is out of range"):
            loops.interpret(program.module, "lookup", table, ids)


def function(body, name="kernel"):
    head = f'func.func @"{name}"(%x: memref<64xf32>, %out: memref<64xf32>, {TAIL}) {{\n'
    return f"{head}%v = vector.load %x[%c0] : memref<64xf32>, vf32\n{body}\nfunc.return }}"


def printed(body, name="kernel"):
    return print_function(loops.function_in(loops.parse(function(body, name), 8), name), 8)


def test_indices_and_values_with_one_use_become_part_of_a_statement():
    text = printed("""
      scf.for %i = %c0 to %c4 step %c1 {
        %row = arith.muli %i, %c16 : index
        %at = arith.addi %row, %c8 : index
        %loaded = vector.load %x[%at] : memref<64xf32>, vf32
        %sum = arith.addf %loaded, %v : vf32
        vector.store %sum, %out[%i] : memref<64xf32>, vf32
      }""").text
    assert "const float *restrict x" in text
    assert "vstore(&out[i], vload(&x[i * 16 + 8]) + v);" in text


def test_each_buffer_starts_on_a_cache_line():
    result = printed("%a = memref.alloca() : memref<3xf32>\n%b = memref.alloca() : memref<17xf32>")
    assert result.scratch_bytes == 192
    assert "(float *)scratch + 16" in result.text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = math.tan %v : vf32", "math.tan is not an op of kernels"),
        ("%r = arith.cmpi ult, %c0, %c1 : index", "arith.cmpi with ult is not"),
        ("%r = vector.reduction <mul>, %v : vf32 into f32", "vector.reduction with mul"),
        ("%r = arith.constant dense<0.0> : vector<4xf32>", "8 lanes cannot hold a vector<4xf32>"),
        ("vector.store %v, %x[%c0] : memref<64xf32>, vf32", "vector.store writes to an operand"),
        ("%r = vector.load %x[%c0] : memref<64xf32>, vector<4xf32>", "8 lanes cannot hold a vector<4xf32>"),
        ("%m = gen.convert %v : vf32 to vi1\nvector.maskedstore %out[%c0], %m, %v : memref<64xf32>, vi1, vf32", "mask"),
    ],
)
def test_other_ops_are_refused_by_name(body, message):
    with pytest.raises(CompileError, match=f"the kernel kernel .*{message}"):
        printed(body)


@pytest.mark.parametrize("name", ["a b", "1st", "f(){}", "é", "int", "vexp", "vload_i8", "LANES", "_x", "size_t"])
def test_a_name_that_c_cannot_take_is_refused(name):
    with pytest.raises(CompileError, match=r"is not a C identifier|is reserved"):
        printed("", name)


@pytest.mark.parametrize(
    ("build", "wanted"),
    [
        (loops.Build("clang", 4, "neon"), [r"fmla\s.*\.s\[2\]", r"fmax\s"]),
        (loops.Build("gcc", 4, "neon"), [r"fmla\s.*\.s\[2\]", r"fmax\s"]),
        (loops.Build("clang", 8, "haswell"), [r"vfmadd.*ymm", r"vmaxps.*ymm"]),
        (loops.Build("clang", 16, "skylake-avx512"), [r"vfmadd.*zmm", r"vmaxps.*zmm"]),
        (loops.Build("gcc", 16, "skylake-avx512"), [r"vfmadd.*zmm", r"vmaxps.*zmm"]),
    ],
    ids=str,
)
def test_a_product_and_a_relu_take_one_instruction_each(build, wanted, tmp_path):
    body = """
      %w = vector.load %x[%c16] : memref<64xf32>, vf32
      %lane = vector.extract %w[2] : f32 from vf32
      %factor = vector.broadcast %lane : f32 to vf32
      %sum = vector.fma %factor, %v, %w : vf32
      %zero = arith.constant dense<0.0> : vf32
      %relu = arith.maximumf %sum, %zero : vf32
      vector.store %relu, %out[%c0] : memref<64xf32>, vf32"""
    assembly = build.compile(loops.parse(function(body), build.lanes), tmp_path, "-S").read_text()
    assert [len(re.findall(each, assembly)) for each in wanted] == [1, 1]
    assert not re.search(r"\b(vcmp|fcm|dup)", assembly)
