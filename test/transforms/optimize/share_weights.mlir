// RUN: xdsl-opt %s -p share-weights | filecheck %s

// CHECK-LABEL:    func.func @sixteen_steps_read_one_weight(
// CHECK-COUNT-16:   aten.matmul %w,
func.func @sixteen_steps_read_one_weight(%x: tensor<16x1040xf32>) -> tensor<16x1040xf32> {
  %w = prim.constant 0.001 : tensor<1040x1040xf32>
  %x0 = aten.slice.Tensor %x, dim = 0, start = 0, end = 1 : tensor<1x1040xf32>
  %y0 = aten.linear %x0, %w : tensor<1x1040xf32>
  %x1 = aten.slice.Tensor %x, dim = 0, start = 1, end = 2 : tensor<1x1040xf32>
  %y1 = aten.linear %x1, %w : tensor<1x1040xf32>
  %x2 = aten.slice.Tensor %x, dim = 0, start = 2, end = 3 : tensor<1x1040xf32>
  %y2 = aten.linear %x2, %w : tensor<1x1040xf32>
  %x3 = aten.slice.Tensor %x, dim = 0, start = 3, end = 4 : tensor<1x1040xf32>
  %y3 = aten.linear %x3, %w : tensor<1x1040xf32>
  %x4 = aten.slice.Tensor %x, dim = 0, start = 4, end = 5 : tensor<1x1040xf32>
  %y4 = aten.linear %x4, %w : tensor<1x1040xf32>
  %x5 = aten.slice.Tensor %x, dim = 0, start = 5, end = 6 : tensor<1x1040xf32>
  %y5 = aten.linear %x5, %w : tensor<1x1040xf32>
  %x6 = aten.slice.Tensor %x, dim = 0, start = 6, end = 7 : tensor<1x1040xf32>
  %y6 = aten.linear %x6, %w : tensor<1x1040xf32>
  %x7 = aten.slice.Tensor %x, dim = 0, start = 7, end = 8 : tensor<1x1040xf32>
  %y7 = aten.linear %x7, %w : tensor<1x1040xf32>
  %x8 = aten.slice.Tensor %x, dim = 0, start = 8, end = 9 : tensor<1x1040xf32>
  %y8 = aten.linear %x8, %w : tensor<1x1040xf32>
  %x9 = aten.slice.Tensor %x, dim = 0, start = 9, end = 10 : tensor<1x1040xf32>
  %y9 = aten.linear %x9, %w : tensor<1x1040xf32>
  %x10 = aten.slice.Tensor %x, dim = 0, start = 10, end = 11 : tensor<1x1040xf32>
  %y10 = aten.linear %x10, %w : tensor<1x1040xf32>
  %x11 = aten.slice.Tensor %x, dim = 0, start = 11, end = 12 : tensor<1x1040xf32>
  %y11 = aten.linear %x11, %w : tensor<1x1040xf32>
  %x12 = aten.slice.Tensor %x, dim = 0, start = 12, end = 13 : tensor<1x1040xf32>
  %y12 = aten.linear %x12, %w : tensor<1x1040xf32>
  %x13 = aten.slice.Tensor %x, dim = 0, start = 13, end = 14 : tensor<1x1040xf32>
  %y13 = aten.linear %x13, %w : tensor<1x1040xf32>
  %x14 = aten.slice.Tensor %x, dim = 0, start = 14, end = 15 : tensor<1x1040xf32>
  %y14 = aten.linear %x14, %w : tensor<1x1040xf32>
  %x15 = aten.slice.Tensor %x, dim = 0, start = 15, end = 16 : tensor<1x1040xf32>
  %y15 = aten.linear %x15, %w : tensor<1x1040xf32>
  %all = aten.cat [%y0, %y1, %y2, %y3, %y4, %y5, %y6, %y7, %y8, %y9, %y10, %y11, %y12, %y13, %y14, %y15] : tensor<16x1040xf32>
  func.return %all : tensor<16x1040xf32>
}

// CHECK-LABEL:   func.func @two_steps_stay_layers(
// CHECK-COUNT-2:   aten.linear
func.func @two_steps_stay_layers(%0: tensor<1x1040xf32>) -> tensor<1x1040xf32> {
  %w = prim.constant 0.001 : tensor<1040x1040xf32>
  %1 = aten.linear %0, %w : tensor<1x1040xf32>
  %2 = aten.linear %1, %w : tensor<1x1040xf32>
  func.return %2 : tensor<1x1040xf32>
}
