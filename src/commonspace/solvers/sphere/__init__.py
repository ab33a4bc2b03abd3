"""The SVDD problem: the smallest sphere around points, with slack."""
