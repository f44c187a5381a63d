// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: @fused(
func.func @fused(%x: tensor<8xf32>, %y: tensor<8xf32>) {
  // CHECK-NEXT: gen.fused(%a = %x, %b = %y) -> tensor<8xf32> {
  %0 = gen.fused(%a = %x, %b = %y) -> tensor<8xf32> {
    // CHECK-NEXT: aten.mul.Tensor %a, %b
    %product = aten.mul.Tensor %a, %b : tensor<8xf32>
    // CHECK-NEXT: prim.yield %product
    prim.yield %product
  }
  return
}

// CHECK-LABEL: @calls(
func.func @calls(%x: tensor<8xf32>, %n: !aten.int<n where n in [1, 8]>) {
  // CHECK-NEXT: gen.call @signs(%x, %n) : tensor<8xi32> {about = #prim.record<{ops = ["aten.sign"], flops = 8}>}
  %0 = gen.call @signs(%x, %n) : tensor<8xi32> {about = #prim.record<{ops = ["aten.sign"], flops = 8}>}
  // CHECK-NEXT: gen.call @signs(%x, %n) : tensor<8xi32> {about = #prim.record<{}>, parallel}
  %1 = gen.call @signs(%x, %n) : tensor<8xi32> {about = #prim.record<{}>, parallel}
  return
}

// CHECK-LABEL: gen.library "avx2" lanes 8 {
gen.library "avx2" lanes 8 {
  // CHECK-NEXT: func.func @signs(
  func.func @signs(%x: memref<8xf32>, %n: index, %result: memref<8xi32>, %worker: index, %workers: index) {
    // CHECK-NEXT: gen.require_in_range %worker, %n
    gen.require_in_range %worker, %n
    // CHECK-NEXT: gen.prefetch %x[%n] : memref<8xf32>
    gen.prefetch %x[%n] : memref<8xf32>
    %v = vector.load %x[%worker] : memref<8xf32>, vector<8xf32>
    %minus = arith.negf %v : vector<8xf32>
    // CHECK: gen.compare "lt", %v, %minus : vector<8xf32> -> vector<8xi1>
    %below = gen.compare "lt", %v, %minus : vector<8xf32> -> vector<8xi1>
    // CHECK-NEXT: gen.select %below, %minus, %v : vector<8xi1>, vector<8xf32>
    %size = gen.select %below, %minus, %v : vector<8xi1>, vector<8xf32>
    %sign = arith.divf %v, %size : vector<8xf32>
    // CHECK: gen.convert %sign : vector<8xf32> to vector<8xi32>
    %whole = gen.convert %sign : vector<8xf32> to vector<8xi32>
    // CHECK-NEXT: gen.apply "gate"(%v, %minus) : vector<8xf32>
    %gated = gen.apply "gate"(%v, %minus) : vector<8xf32>
    // CHECK-NEXT: gen.apply "normal_cdf"(%gated) : vector<8xf32>
    %share = gen.apply "normal_cdf"(%gated) : vector<8xf32>
    // CHECK-NEXT: gen.apply "decay"(%share) : vector<8xf32>
    %rest = gen.apply "decay"(%share) : vector<8xf32>
    // CHECK-NEXT: gen.convert %rest : vector<8xf32> to vector<8xbf16>
    %short = gen.convert %rest : vector<8xf32> to vector<8xbf16>
    vector.store %whole, %result[%worker] : memref<8xi32>, vector<8xi32>
    func.return
  }

  // CHECK-LABEL: func.func @words(
  func.func @words(%x: memref<32xi8>, %real: vector<8xf32>, %result: memref<32xi8>, %worker: index, %workers: index) {
    // CHECK-NEXT: gen.load_words 3, %x[%worker] : memref<32xi8>, vector<8xi32>
    %w = gen.load_words 3, %x[%worker] : memref<32xi8>, vector<8xi32>
    // CHECK-NEXT: gen.unpack "odd_bytes", %w : vector<8xi32>
    %odd = gen.unpack "odd_bytes", %w : vector<8xi32>
    // CHECK-NEXT: gen.dot "halves"(%odd, %odd) : vector<8xi32>
    %squares = gen.dot "halves"(%odd, %odd) : vector<8xi32>
    // CHECK-NEXT: gen.accumulate "words", %w, %squares : vector<8xi32>
    %total = gen.accumulate "words", %w, %squares : vector<8xi32>
    // CHECK-NEXT: gen.store_words %total, %result[%worker] : vector<8xi32>, memref<32xi8>
    gen.store_words %total, %result[%worker] : vector<8xi32>, memref<32xi8>
    // CHECK-NEXT: gen.round_to_byte %real : vector<8xf32> to vector<8xi8>
    %bytes = gen.round_to_byte %real : vector<8xf32> to vector<8xi8>
    // CHECK-NEXT: gen.saturate %real, %real, %real, %real : vector<8xf32>, {{.*}} to vector<8xi32>
    %words = gen.saturate %real, %real, %real, %real : vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32> to vector<8xi32>
    func.return
  }
}
