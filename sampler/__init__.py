"""Jitted kernels, and the drivers that carry state from epoch to epoch."""
