"""in_wasmtime.py MODULE WEIGHTS INPUT OUTPUT SIZE...: makes the calls that net.mjs makes."""

import struct
import sys
from pathlib import Path

import wasmtime

code, weights, given = (Path(each).read_bytes() for each in sys.argv[1:4])
output, sizes = Path(sys.argv[4]), list(map(int, sys.argv[5:]))

config = wasmtime.Config()
config.wasm_relaxed_simd = config.wasm_simd = False
try:
    wasmtime.Module.validate(wasmtime.Engine(config), code)
    sys.exit("the module has no SIMD instruction")
except wasmtime.WasmtimeError:
    pass

store = wasmtime.Store()
net = wasmtime.Instance(store, wasmtime.Module(store.engine, code), []).exports(store)
memory = net["memory"]
memory.write(store, weights, net["weights"](store, len(weights)))
assert net["init"](store) >= len(given) // 4
memory.write(store, given, net["input"](store))
memory.write(store, struct.pack(f"<{len(sizes)}q", *sizes), net["sizes"](store))
count, start = net["forward"](store, len(given) // 4, len(sizes)), net["output"](store)
output.write_bytes(memory.read(store, start, start + 4 * count))
