"""The data of constants: in memory, as text, and in the sidecar."""
