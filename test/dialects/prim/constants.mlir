// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: @floats_keep_their_bits(
func.func @floats_keep_their_bits() {
  // CHECK-NEXT: prim.constant [0.0, -0.0] : tensor<2xf32>
  %0 = prim.constant [0.0, -0.0] : tensor<2xf32>
  // CHECK-NEXT: prim.constant -0.0 : tensor<2xf32>
  %1 = prim.constant -0.0 : tensor<2xf32>
  // CHECK-NEXT: prim.constant [inf, -inf, nan] : tensor<3xf32>
  %2 = prim.constant [inf, -inf, nan] : tensor<3xf32>
  // CHECK-NEXT: prim.constant [nan(0xFFC00000), nan(0x7FC00001), nan(0x7F800001)] : tensor<3xf32>
  %3 = prim.constant [nan(0xFFC00000), nan(0x7FC00001), nan(0x7F800001)] : tensor<3xf32>
  // CHECK-NEXT: prim.constant [1.0e-45, 3.4028235e+38, 0.1] : tensor<3xf32>
  %4 = prim.constant [1.0e-45, 3.4028235e+38, 0.1] : tensor<3xf32>
  // CHECK-NEXT: prim.constant [5.0e-324, 0.30000000000000004, nan(0x7FF8000000000001)] : tensor<3xf64>
  %5 = prim.constant [5.0e-324, 0.30000000000000004, nan(0x7FF8000000000001)] : tensor<3xf64>
  return
}

// CHECK-LABEL: @short_floats(
func.func @short_floats() {
  // CHECK-NEXT: prim.constant [0.1, 65500.0, nan(0x7E01)] : tensor<3xf16>
  %0 = prim.constant [0.1, 65500.0, nan(0x7E01)] : tensor<3xf16>
  // CHECK-NEXT: prim.constant [0.10009765625, -inf, nan(0x7FC1)] : tensor<3xbf16>
  %1 = prim.constant [0.10009765625, -inf, nan(0x7FC1)] : tensor<3xbf16>
  // CHECK-NEXT: prim.constant [57344.0, -inf] : tensor<2xf8E5M2>
  %2 = prim.constant [57344.0, -inf] : tensor<2xf8E5M2>
  // CHECK-NEXT: prim.constant [448.0, nan] : tensor<2xf8E4M3FN>
  %3 = prim.constant [448.0, nan] : tensor<2xf8E4M3FN>
  // CHECK-NEXT: prim.constant [1.5, nan] : tensor<2xf8E5M2FNUZ>
  %4 = prim.constant [1.5, nan] : tensor<2xf8E5M2FNUZ>
  // CHECK-NEXT: prim.constant [240.0, nan] : tensor<2xf8E4M3FNUZ>
  %5 = prim.constant [240.0, nan] : tensor<2xf8E4M3FNUZ>
  // CHECK-NEXT: prim.constant [0.25, 1024.0] : tensor<2xf8E8M0FNU>
  %6 = prim.constant [0.25, 1024.0] : tensor<2xf8E8M0FNU>
  return
}

// CHECK-LABEL: @integers_to_their_limits(
func.func @integers_to_their_limits() {
  // CHECK-NEXT: prim.constant [true, false] : tensor<2xi1>
  %0 = prim.constant [true, false] : tensor<2xi1>
  // CHECK-NEXT: prim.constant [-128, 127] : tensor<2xi8>
  %1 = prim.constant [-128, 127] : tensor<2xi8>
  // CHECK-NEXT: prim.constant [-32768, 32767] : tensor<2xi16>
  %2 = prim.constant [-32768, 32767] : tensor<2xi16>
  // CHECK-NEXT: prim.constant [-2147483648, 2147483647] : tensor<2xi32>
  %3 = prim.constant [-2147483648, 2147483647] : tensor<2xi32>
  // CHECK-NEXT: prim.constant [-9223372036854775808, 9223372036854775807] : tensor<2xi64>
  %4 = prim.constant [-9223372036854775808, 9223372036854775807] : tensor<2xi64>
  // CHECK-NEXT: prim.constant [0, 255] : tensor<2xui8>
  %5 = prim.constant [0, 255] : tensor<2xui8>
  // CHECK-NEXT: prim.constant [0, 65535] : tensor<2xui16>
  %6 = prim.constant [0, 65535] : tensor<2xui16>
  // CHECK-NEXT: prim.constant [0, 4294967295] : tensor<2xui32>
  %7 = prim.constant [0, 4294967295] : tensor<2xui32>
  // CHECK-NEXT: prim.constant [0, 18446744073709551615] : tensor<2xui64>
  %8 = prim.constant [0, 18446744073709551615] : tensor<2xui64>
  return
}

// CHECK-LABEL: @complex_numbers(
func.func @complex_numbers() {
  // CHECK-NEXT: prim.constant [(1.0, -0.0), (inf, nan)] : tensor<2xcomplex<f32>>
  %0 = prim.constant [(1.0, -0.0), (inf, nan)] : tensor<2xcomplex<f32>>
  // CHECK-NEXT: prim.constant (0.1, 0.2) : tensor<complex<f64>>
  %1 = prim.constant (0.1, 0.2) : tensor<complex<f64>>
  return
}

// CHECK-LABEL: @shapes(
func.func @shapes() {
  // CHECK-NEXT: prim.constant 7 : tensor<i32>
  %0 = prim.constant 7 : tensor<i32>
  // CHECK-NEXT: prim.constant 0.5 : tensor<100x100xf32>
  %1 = prim.constant 0.5 : tensor<100x100xf32>
  // CHECK-NEXT: prim.constant [] : tensor<2x0xf32>
  %2 = prim.constant [] : tensor<2x0xf32>
  // CHECK-NEXT: prim.constant {{\[}}[1, 2, 3], [4, 5, 6]] : tensor<2x3xi8>
  %3 = prim.constant [[1, 2, 3], [4, 5, 6]] : tensor<2x3xi8>
  return
}

// The sidecar is opened only when a pass needs the data.
// CHECK-LABEL: @reference_to_a_sidecar(
// CHECK-NEXT: prim.constant "weights.safetensors"["key"] : tensor<64x64xf32>
func.func @reference_to_a_sidecar() {
  %0 = prim.constant "weights.safetensors"["key"] : tensor<64x64xf32>
  return
}
