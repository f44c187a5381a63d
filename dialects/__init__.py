"""The aten, prim and xnnpack dialects: their ops, types, traits, folders and verifiers."""
