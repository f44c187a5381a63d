// RUN: xdsl-opt %s -p 'quantize{scheme="int4-rotated"}' | filecheck %s

// A row of equal weights turns into one large weight for each block.
// CHECK-LABEL: @the_input_and_the_weight_turn_alike(
// CHECK: [[BLOCKS:%.*]] = aten.view %x, size = [3, 3, 16]
// CHECK: [[TURNED:%.*]] = aten.linear [[BLOCKS]], {{.*}} : tensor<3x3x16xf32>
// CHECK: [[ROWS:%.*]] = aten.view [[TURNED]], size = [3, 48]
// CHECK: prim.choose_qparams [[ROWS]]
// CHECK: prim.constant {{\[}}[7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7, 0,
func.func @the_input_and_the_weight_turn_alike(%x: tensor<3x48xf32>) -> tensor<3x1xf32> {
  %w = prim.constant 1.0 : tensor<1x48xf32>
  %0 = aten.linear %x, %w : tensor<3x1xf32>
  return %0 : tensor<3x1xf32>
}

// CHECK-LABEL: @a_width_without_blocks_gets_eight_bits(
// CHECK-NEXT: prim.choose_qparams %x
// CHECK: prim.constant 127 : tensor<1x24xi8>
func.func @a_width_without_blocks_gets_eight_bits(%x: tensor<3x24xf32>) -> tensor<3x1xf32> {
  %w = prim.constant 1.0 : tensor<1x24xf32>
  %0 = aten.linear %x, %w : tensor<3x1xf32>
  return %0 : tensor<3x1xf32>
}
