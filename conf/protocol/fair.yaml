# Cross-validation makes every choice, and no test row is a copy of a training row.
defaults:
  - published
  - _self_
name: fair
given_split: false
group_equal_rows: true
choices: all
separately: []
standardize: [auto, false]
boundary: ellipsoid
budget: 128 # The size of the smallest grid, SVDD's, so that every method gets the same.
rejected_shares: [0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3] # The detectors' thresholds.
