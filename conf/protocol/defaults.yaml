# Detectors as they come, with no search.
defaults:
  - published
  - _self_
name: defaults
task: commonspace.studies.detector.task.Detection
options:
  each_class: false # true makes every class the normal one in turn.
splits: 10
given_split: false
folds: 0
group_equal_rows: true
