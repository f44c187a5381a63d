builtin.module attributes {prim.weights = #prim.sidecar<"version1-lowered">} {
  func.func @forward(%x: tensor<2x24xf32> loc(unknown), %mode: !prim.literal<"sum"> loc(unknown), %mask: !prim.literal<none> loc(unknown)) -> tensor<2x16xf32> {
    %0 = prim.constant "version1-lowered.fda5f275.safetensors"["2e7e3d65d483cdc76afc1fcd"] : tensor<16x24xf32> loc("linear"(""("model.py":10:0)))
    %addend = prim.constant [[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0], [16.0, 17.0, 18.0, 19.0, 20.0, 21.0, 22.0, 23.0, 24.0, 25.0, 26.0, 27.0, 28.0, 29.0, 30.0, 31.0]] : tensor<2x16xf32> loc("add"(""("model.py":10:0)))
    %total = prim.constant 0.0 : tensor<2x16xf32> loc("add_"(""("model.py":10:0)))
    %total_1 = prim.read_state "total", %total : tensor<2x16xf32> loc(unknown)
    %1 = prim.constant 2.0 : tensor<f32> loc("mul"(""("model.py":10:0)))
    %add, %mul = xnnpack.subgraph -> tensor<2x16xf32>, tensor<2x16xf32> {
      %linear = xnnpack.fully_connected %x, %0 : tensor<2x16xf32> loc("linear"(""("model.py":10:0)))
      %tanh = xnnpack.tanh %linear : tensor<2x16xf32> loc("tanh"(""("model.py":10:0)))
      %add_1 = xnnpack.add %tanh, %addend : tensor<2x16xf32> loc("add"(""("model.py":10:0)))
      %add_2 = xnnpack.add %total_1, %add_1 : tensor<2x16xf32> loc("add_"(""("model.py":10:0)))
      %mul_1 = xnnpack.multiply %add_2, %1 : tensor<2x16xf32> loc("mul"(""("model.py":10:0)))
      xnnpack.yield %add_2, %mul_1 loc(unknown)
    } loc(unknown)
    prim.write_state %total_1, %add loc(unknown)
    func.return %mul : tensor<2x16xf32> loc(unknown)
  } loc(unknown)
} loc(unknown)
