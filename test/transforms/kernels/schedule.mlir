// RUN: xdsl-opt %s -p 'fuse-kernels,schedule-kernels{target="x86-64"}' | filecheck %s --check-prefixes=CHECK,FAMILY
// RUN: xdsl-opt %s -p 'fuse-kernels,schedule-kernels{target="arm64"}' | xdsl-opt | filecheck %s --check-prefixes=CHECK,ARM

// CHECK-LABEL: @each_cpu_gets_a_schedule_and_a_family_one_packing(
// FAMILY: aten.linear {{.*}}gen.schedule = #prim.record<{avx2 = {rows = {{[0-9]+}}, vectors = {{[0-9]+}}, panel = [[PANEL:[0-9]+]], {{.*}}avx512 = {rows = {{[0-9]+}}, vectors = {{[0-9]+}}, panel = [[PANEL]],
// ARM: aten.linear {{.*}}gen.schedule = #prim.record<{neon = {rows =
// CHECK-NEXT: aten.tanh {{%[^ ]*}} :
func.func @each_cpu_gets_a_schedule_and_a_family_one_packing(%x: tensor<8x4xf32>) -> tensor<8x40xf32> {
  %w = prim.constant 0.5 : tensor<40x4xf32>
  %0 = aten.linear %x, %w : tensor<8x40xf32>
  %1 = aten.tanh %0 : tensor<8x40xf32>
  return %1 : tensor<8x40xf32>
}

// CHECK-LABEL: @threads_share_the_columns_of_one_row(
// CHECK: aten.linear {{.*}}{rows = 1, {{.*}}split = "columns"
func.func @threads_share_the_columns_of_one_row(%x: tensor<1x4xf32>) -> tensor<1x256xf32> {
  %w = prim.constant 0.25 : tensor<256x4xf32>
  %0 = aten.linear %x, %w : tensor<1x256xf32>
  return %0 : tensor<1x256xf32>
}

// CHECK-LABEL: @threads_share_the_rows_of_one_column(
// CHECK: aten.linear {{.*}}vectors = 1, {{.*}}split = "rows"
func.func @threads_share_the_rows_of_one_column(%x: tensor<256x4xf32>) -> tensor<256x1xf32> {
  %w = prim.constant 0.25 : tensor<1x4xf32>
  %0 = aten.linear %x, %w : tensor<256x1xf32>
  return %0 : tensor<256x1xf32>
}

// CHECK-LABEL: @a_weight_is_read_to_and_fro(
// CHECK: aten.linear {{.*}}backwards = false
// CHECK: aten.linear {{.*}}backwards = true
func.func @a_weight_is_read_to_and_fro(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %w = prim.constant 0.125 : tensor<4x4xf32>
  %0 = aten.linear %x, %w : tensor<1x4xf32>
  %1 = aten.linear %0, %w : tensor<1x4xf32>
  return %1 : tensor<1x4xf32>
}

// CHECK-LABEL: @a_schedule_that_is_there_stays(
// CHECK: aten.matmul {{.*}}gen.schedule = #prim.record<{neon = {rows = 3, vectors = 1, panel = 4}}>
func.func @a_schedule_that_is_there_stays(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = aten.matmul %x, %x {gen.schedule = #prim.record<{neon = {rows = 3, vectors = 1, panel = 4}}>} : tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
