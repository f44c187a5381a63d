// RUN: xdsl-opt %s -p share-weights | filecheck %s

// CHECK-LABEL:    func.func @sixteen_steps_read_one_weight(
// CHECK-COUNT-16:   aten.matmul %w,
func.func @sixteen_steps_read_one_weight(%0: tensor<1x1040xf32>) -> tensor<1x1040xf32> {
  %w = prim.constant 0.001 : tensor<1040x1040xf32>
  %1 = aten.linear %0, %w : tensor<1x1040xf32>
  %2 = aten.linear %1, %w : tensor<1x1040xf32>
  %3 = aten.linear %2, %w : tensor<1x1040xf32>
  %4 = aten.linear %3, %w : tensor<1x1040xf32>
  %5 = aten.linear %4, %w : tensor<1x1040xf32>
  %6 = aten.linear %5, %w : tensor<1x1040xf32>
  %7 = aten.linear %6, %w : tensor<1x1040xf32>
  %8 = aten.linear %7, %w : tensor<1x1040xf32>
  %9 = aten.linear %8, %w : tensor<1x1040xf32>
  %10 = aten.linear %9, %w : tensor<1x1040xf32>
  %11 = aten.linear %10, %w : tensor<1x1040xf32>
  %12 = aten.linear %11, %w : tensor<1x1040xf32>
  %13 = aten.linear %12, %w : tensor<1x1040xf32>
  %14 = aten.linear %13, %w : tensor<1x1040xf32>
  %15 = aten.linear %14, %w : tensor<1x1040xf32>
  %16 = aten.linear %15, %w : tensor<1x1040xf32>
  func.return %16 : tensor<1x1040xf32>
}

// CHECK-LABEL:   func.func @two_steps_stay_layers(
// CHECK-COUNT-2:   aten.linear
func.func @two_steps_stay_layers(%0: tensor<1x1040xf32>) -> tensor<1x1040xf32> {
  %w = prim.constant 0.001 : tensor<1040x1040xf32>
  %1 = aten.linear %0, %w : tensor<1x1040xf32>
  %2 = aten.linear %1, %w : tensor<1x1040xf32>
  func.return %2 : tensor<1x1040xf32>
}
