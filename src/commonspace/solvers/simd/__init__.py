"""Vector instructions, and the dense linear algebra that the solvers build on them."""
