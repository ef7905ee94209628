"""Compiled code. A kernel takes arrays and numbers, and allocates nothing."""
