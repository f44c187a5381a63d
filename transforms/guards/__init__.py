"""Eager's results on NaN, infinities and extreme values, where XNNPACK alone would give others."""
