"""The MS-SVDD problem: the projections in which that sphere is smallest."""
