"""Vector instructions, and the operations on rows and matrices that are built from them.

The solvers call `rows` and `linalg`. Those are written in the eight-float values of `lanes`, which
compile to `instructions`.
"""
