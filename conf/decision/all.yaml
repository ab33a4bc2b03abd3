# ds1, ds2, each single view and, with three views or more, majority.
name: all
