# ADBench's protocol: fit on half of the normal rows, and test on the rest and on the anomalies.
defaults:
  - defaults
  - _self_
name: halves
task: commonspace.studies.detector.task.Halves
splits: 3
test_size: 0.5
group_equal_rows: false
