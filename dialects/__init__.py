"""The aten, prim and xnnpack dialects, with their types, constants and builder."""
