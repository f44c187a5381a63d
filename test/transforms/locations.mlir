// RUN: xdsl-opt %s -p remove-getitem,convert-aten-to-xnnpack --print-debuginfo | filecheck %s

// CHECK-LABEL: @new_ops_take_the_location_of_the_old_one(
// CHECK: xnnpack.max_pool2d {{.*}} loc("max"("pool"("model.py":3:0)))
func.func @new_ops_take_the_location_of_the_old_one(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %0 = aten.max.dim %x, dim = 1 : tuple<tensor<2xf32>, tensor<2xi64>> loc("max"("pool"("model.py":3:0)))
  %1 = prim.getitem %0, 0 : tensor<2xf32> loc("getitem"("pool"("model.py":4:0)))
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @node_keeps_its_location_when_a_clamp_joins_it(
// CHECK: xnnpack.add {{.*}} output_min = 0.0 {{.*}} loc("add"("block"("model.py":5:0)))
func.func @node_keeps_its_location_when_a_clamp_joins_it(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = aten.add.Tensor %x, %y : tensor<3xf32> loc("add"("block"("model.py":5:0)))
  %1 = aten.relu %0 : tensor<3xf32> loc("relu"("block"("model.py":6:0)))
  return %1 : tensor<3xf32>
}
