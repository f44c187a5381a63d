"""Quantized methods: their layers run on integers, and all between them is arithmetic in f32."""
