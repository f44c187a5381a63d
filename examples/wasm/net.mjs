// A model with one float input and one float output, in a browser or in Node.
//
//   const forward = await load(bytesOfNetWasm, bytesOfNetWeights);
//   const scores = forward(pixels, [1, 3, 224, 224]);

const MAX_RANK = 8;

export async function load(code, weights) {
  const net = (await WebAssembly.instantiate(code)).instance.exports;

  // Growing the memory ends every view of it, so each is made anew.
  const view = (type, address, count) => new type(net.memory.buffer, address >>> 0, count);

  function checked(result) {
    if (result >= 0) return result;
    const text = view(Uint8Array, net.error());
    throw new Error(new TextDecoder().decode(text.subarray(0, text.indexOf(0))));
  }

  const address = net.weights(weights.byteLength);
  if (!address) throw new Error("there is too little memory for the weights");
  view(Uint8Array, address).set(new Uint8Array(weights));
  const mostFloats = checked(net.init());

  return function forward(input, sizes) {
    if (input.length > mostFloats || sizes.length > MAX_RANK) throw new Error("the input is too large");
    view(Float32Array, net.input(), input.length).set(input);
    view(BigInt64Array, net.sizes(), sizes.length).set(sizes.map(BigInt));
    const count = checked(net.forward(input.length, sizes.length));
    return view(Float32Array, net.output(), count).slice();
  };
}
