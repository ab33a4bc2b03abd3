# ds1, ds2 and each single view; pooled with the ellipsoid, and majority with three views or more.
name: all
