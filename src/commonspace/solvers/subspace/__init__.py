"""The MS-SVDD problem: one projection for each view, into a space where the sphere is smallest.

Start with the loop in `training`. `layout` explains its letters, and `gradient` and `orthonormal`
hold its formulas. `carrying`, `screening` and `reuse` are shortcuts, which change only rounding.
"""
