"""From core aten ops to xnnpack nodes. These patterns are the only test of what XNNPACK can run."""
