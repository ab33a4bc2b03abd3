# The views' distances are pooled. It needs the ellipsoid.
name: pooled
