"""The MS-SVDD paper's experiments."""
