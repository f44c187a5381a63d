// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: @tuples(
func.func @tuples(%x: tensor<2x5xf32>) {
  // CHECK-NEXT: aten.chunk %x, chunks = 2, dim = 1 : tuple<tensor<2x3xf32>, tensor<2x2xf32>>
  %parts = aten.chunk %x, chunks = 2, dim = 1 : tuple<tensor<2x3xf32>, tensor<2x2xf32>>
  // CHECK-NEXT: prim.getitem %parts, -1 : tensor<2x2xf32>
  %0 = prim.getitem %parts, -1 : tensor<2x2xf32>
  // CHECK-NEXT: prim.list_unpack %parts : tensor<2x3xf32>, tensor<2x2xf32>
  %a, %b = prim.list_unpack %parts : tensor<2x3xf32>, tensor<2x2xf32>
  // CHECK-NEXT: prim.constant_chunk %x, chunks = 4, dim = 1 : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x1xf32>
  %c, %d, %e = prim.constant_chunk %x, chunks = 4, dim = 1 : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x1xf32>
  // CHECK-NEXT: prim.fused_split_and_squeeze %x : tensor<5xf32>, tensor<5xf32>
  %f, %g = prim.fused_split_and_squeeze %x : tensor<5xf32>, tensor<5xf32>
  return
}

// CHECK-LABEL: @state(
func.func @state(%x: tensor<2xf32>) {
  // CHECK-NEXT: prim.constant 0.0 : tensor<2xf32>
  %zeros = prim.constant 0.0 : tensor<2xf32>
  // CHECK-NEXT: prim.read_state "layer.total", %zeros : tensor<2xf32>
  %state = prim.read_state "layer.total", %zeros : tensor<2xf32>
  // CHECK-NEXT: prim.write_state %state, %x
  prim.write_state %state, %x
  return
}

// CHECK-LABEL: @literals(
func.func @literals() {
  // CHECK-NEXT: prim.literal : !prim.literal<none>
  %0 = prim.literal : !prim.literal<none>
  // CHECK-NEXT: prim.literal : !prim.literal<3>
  %1 = prim.literal : !prim.literal<3>
  // CHECK-NEXT: prim.literal : !prim.literal<"a \22word\22">
  %2 = prim.literal : !prim.literal<"a \22word\22">
  return
}

// CHECK-LABEL: @accents(
func.func @accents() {
  // CHECK-NEXT: prim.literal : !prim.literal<"größe">
  %0 = prim.literal : !prim.literal<"größe">
  // CHECK-NEXT: prim.literal : !prim.literal<"\C3\A9\0A">
  %1 = prim.literal : !prim.literal<"\C3\A9\0A">
  return
}

// CHECK-LABEL: @unsupported(
func.func @unsupported(%x: tensor<2xf32>) {
  // CHECK-NEXT: prim.unsupported "mylib.op", "it has no decomposition", inputs = [%x] : tensor<2xf32>
  %0 = prim.unsupported "mylib.op", "it has no decomposition", inputs = [%x] : tensor<2xf32>
  return
}

// CHECK-LABEL: @numbers(
func.func @numbers(%a: !aten.int, %b: !aten.float, %flag: !aten.bool) {
  // CHECK-NEXT: prim.add %a, 1 : !aten.int
  %0 = prim.add %a, 1 : !aten.int
  // CHECK-NEXT: prim.sub 1, %a : !aten.int
  %1 = prim.sub 1, %a : !aten.int
  // CHECK-NEXT: prim.mul %b, 0.5 : !aten.float
  %2 = prim.mul %b, 0.5 : !aten.float
  // CHECK-NEXT: prim.floordiv %a, 2 : !aten.int
  %3 = prim.floordiv %a, 2 : !aten.int
  // CHECK-NEXT: prim.truediv %a, %b : !aten.float
  %4 = prim.truediv %a, %b : !aten.float
  // CHECK-NEXT: prim.mod %a, 3 : !aten.int
  %5 = prim.mod %a, 3 : !aten.int
  // CHECK-NEXT: prim.min %a, 4 : !aten.int
  %6 = prim.min %a, 4 : !aten.int
  // CHECK-NEXT: prim.max %a, -4 : !aten.int
  %7 = prim.max %a, -4 : !aten.int
  // CHECK-NEXT: prim.neg %a : !aten.int
  %8 = prim.neg %a : !aten.int
  // CHECK-NEXT: prim.ceil %b : !aten.int
  %9 = prim.ceil %b : !aten.int
  // CHECK-NEXT: prim.round %b : !aten.int
  %10 = prim.round %b : !aten.int
  // CHECK-NEXT: prim.trunc %b : !aten.int
  %11 = prim.trunc %b : !aten.int
  // CHECK-NEXT: prim.float %a : !aten.float
  %12 = prim.float %a : !aten.float
  // CHECK-NEXT: prim.eq %a, 0 : !aten.bool
  %13 = prim.eq %a, 0 : !aten.bool
  // CHECK-NEXT: prim.lt %a, 0 : !aten.bool
  %14 = prim.lt %a, 0 : !aten.bool
  // CHECK-NEXT: prim.le %a, 0 : !aten.bool
  %15 = prim.le %a, 0 : !aten.bool
  // CHECK-NEXT: prim.gt %a, 0 : !aten.bool
  %16 = prim.gt %a, 0 : !aten.bool
  // CHECK-NEXT: prim.ge %a, 0 : !aten.bool
  %17 = prim.ge %a, 0 : !aten.bool
  // CHECK-NEXT: prim.not %flag : !aten.bool
  %18 = prim.not %flag : !aten.bool
  return
}

// CHECK-LABEL: @cond(
// CHECK-NEXT: prim.cond %flag -> tensor<2xf32>, tensor<2xf32> {
// CHECK-NEXT: [[NEGATED:%.*]] = aten.neg %x
// CHECK-NEXT: prim.yield [[NEGATED]], %x
// CHECK-NEXT: } else {
// CHECK-NEXT: prim.yield %x, %x
func.func @cond(%flag: !aten.bool, %x: tensor<2xf32>) {
  %0, %1 = prim.cond %flag -> tensor<2xf32>, tensor<2xf32> {
    %negated = aten.neg %x : tensor<2xf32>
    prim.yield %negated, %x
  } else {
    prim.yield %x, %x
  }
  return
}

// CHECK-LABEL: @while_loop(
// CHECK-NEXT: prim.while_loop %x -> tensor<1xf32> {
// CHECK: prim.yield %more
// CHECK-NEXT: } do {
// CHECK: prim.yield %next
func.func @while_loop(%x: tensor<1xf32>) {
  %0 = prim.while_loop %x -> tensor<1xf32> {
  ^bb0(%a: tensor<1xf32>):
    %more = aten.gt.Scalar %a, other = 1 : tensor<1xi1>
    prim.yield %more
  } do {
  ^bb0(%a: tensor<1xf32>):
    %next = aten.sqrt %a : tensor<1xf32>
    prim.yield %next
  }
  return
}

// CHECK-LABEL: @kernels(
func.func @kernels(%x: tensor<2xf32>) {
  // CHECK-NEXT: prim.empty [0, 3] : tensor<0x3xf32>
  %0 = prim.empty [0, 3] : tensor<0x3xf32>
  // CHECK-NEXT: prim.subview %x, 1, [1, 1] : tensor<1x1xf32>
  %part = prim.subview %x, 1, [1, 1] : tensor<1x1xf32>
  // CHECK-NEXT: prim.call_kernel "my.op", "my.op.out", [%x, [1, 2], none], ["tensor", "int[]", "float?"], writes = [0] : tensor<1xf32>, tensor<2xf32>
  %1, %2 = prim.call_kernel "my.op", "my.op.out", [%x, [1, 2], none], ["tensor", "int[]", "float?"], writes = [0] : tensor<1xf32>, tensor<2xf32>
  return
}

// CHECK-LABEL: @checks(
func.func @checks(%flag: !aten.bool, %flags: tensor<2xi1>, %x: tensor<2xf32>) {
  // CHECK-NEXT: prim.assert %flag, "one"
  prim.assert %flag, "one"
  // CHECK-NEXT: prim.assert %flags, "all"
  prim.assert %flags, "all"
  // CHECK-NEXT: prim.sum_of_squares %x : tensor<f32>
  %0 = prim.sum_of_squares %x : tensor<f32>
  return
}

// CHECK-LABEL: @a_call_of_another_back_end(
func.func @a_call_of_another_back_end(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK-NEXT: %y = prim.delegate "my-back-end" -> tensor<4xf32> {
  // CHECK-NEXT: %inner = aten.erf %x
  // CHECK-NEXT: prim.yield %inner
  %y = prim.delegate "my-back-end" -> tensor<4xf32> {
    %inner = aten.erf %x : tensor<4xf32>
    prim.yield %inner
  }
  return %y : tensor<4xf32>
}

// -----

// CHECK: attributes {prim.plan = #prim.record<{version = 1, exclude = ["a"], modules = {"layers.*" = "int4"}, on = true}>}
builtin.module attributes {prim.plan = #prim.record<{version = 1, exclude = ["a"], modules = {"layers.*" = "int4"}, on = true}>} {
}
