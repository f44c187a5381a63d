"""The FlatBuffers formats that the runtime reads and writes."""
