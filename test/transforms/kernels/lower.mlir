// RUN: xdsl-opt %s --split-input-file -p 'fuse-kernels,lower-kernels-to-loops{target="arm64"}' | filecheck %s
// RUN: xdsl-opt %s --split-input-file -p 'fuse-kernels,lower-kernels-to-loops{target="arm64"}' | xdsl-opt --split-input-file | filecheck %s

// CHECK-LABEL: @kernels_that_are_alike_share_a_function(
// CHECK-NEXT: gen.call @exp_0(%x)
// CHECK-NEXT: gen.call @exp_0(%y)
// CHECK-NEXT: gen.call @exp_1(%z)
// CHECK: gen.library "neon" lanes 4
// CHECK-NEXT: func.func @exp_0(%x: memref<8xf32>, %result: memref<8xf32>, %worker: index, %workers: index)
// CHECK: scf.for
// CHECK: vector.load %x
// CHECK-NEXT: math.exp
// CHECK-NEXT: vector.store {{.*}}%result
// CHECK-NOT: vector.masked
// What is left of a row has a mask.
// CHECK: func.func @exp_1(
// CHECK: vector.maskedload %x
// CHECK: vector.maskedstore %result
func.func @kernels_that_are_alike_share_a_function(%x: tensor<8xf32>, %y: tensor<8xf32>, %z: tensor<10xf32>) -> (tensor<8xf32>, tensor<8xf32>, tensor<10xf32>) {
  %0 = aten.exp %x : tensor<8xf32>
  %1 = aten.exp %y : tensor<8xf32>
  %2 = aten.exp %z : tensor<10xf32>
  return %0, %1, %2 : tensor<8xf32>, tensor<8xf32>, tensor<10xf32>
}

// -----

// CHECK-LABEL: @a_layer_is_packed_and_summed_in_a_tile(
// CHECK-NEXT: [[PACKED:%.*]] = prim.constant {{\[+}}5.0, 6.0, 7.0, 8.0], [1.0, 2.0, 3.0, 4.0], [-1.0, -2.0, -3.0, -4.0]{{.*}} : tensor<1x1x3x4xf32>
// CHECK-NEXT: gen.call @linear_0(%x, [[PACKED]])
// Three rows take two steps each.
// CHECK-COUNT-6: vector.fma
// CHECK-NOT: vector.fma
// CHECK-COUNT-3: vector.store
// CHECK-NOT: vector.store
// CHECK: func.return
func.func @a_layer_is_packed_and_summed_in_a_tile(%x: tensor<6x2xf32>) -> tensor<6x4xf32> {
  %w = prim.constant [[1.0, -1.0], [2.0, -2.0], [3.0, -3.0], [4.0, -4.0]] : tensor<4x2xf32>
  %b = prim.constant [5.0, 6.0, 7.0, 8.0] : tensor<4xf32>
  %0 = aten.linear %x, %w, %b {gen.schedule = #prim.record<{neon = {rows = 3, vectors = 1, panel = 4}}>} : tensor<6x4xf32>
  return %0 : tensor<6x4xf32>
}

// -----

!ids = tensor<?xi64, #aten.dims<n where n in [1, 8]>>
!rows = tensor<?x4xf32, #aten.dims<n where n in [1, 8]>>

// CHECK-LABEL: @a_lookup_tests_its_position_before_it_reads(
// CHECK: func.func @embedding_0({{.*}}: memref<12xf32>, {{.*}}: memref<8xi64>, %size: index, %result: memref<32xf32>,
// CHECK-NOT: vector.load
// CHECK: gen.require_in_range
// CHECK: vector.load
func.func @a_lookup_tests_its_position_before_it_reads(%table: tensor<3x4xf32>, %ids: !ids) -> !rows {
  %0 = aten.embedding %table, %ids : !rows
  return %0 : !rows
}

// -----

// CHECK-LABEL: @without_kernels_there_is_no_library(
// CHECK-NOT: gen.library
func.func @without_kernels_there_is_no_library(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = aten.atan %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
