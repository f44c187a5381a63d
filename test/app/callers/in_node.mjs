// in_node.mjs MODULE WEIGHTS INPUT OUTPUT SIZE...: also prints how wrong weights and wrong sizes are refused.
import { readFileSync, writeFileSync } from "node:fs";

import { load } from "../../../examples/wasm/net.mjs";

const [code, weights, given] = process.argv.slice(2, 5).map((path) => new Uint8Array(readFileSync(path)).buffer);
const [output, ...sizes] = process.argv.slice(5);
const input = new Float32Array(given);
const forward = await load(code, weights);

for (const attempt of [() => load(code, given), () => forward(input, [input.length])]) {
  try {
    await attempt();
  } catch (refusal) {
    console.log(refusal.message);
  }
}
writeFileSync(output, forward(input, sizes.map(Number)));
