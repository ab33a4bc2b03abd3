# Detectors as they come, with no search.
name: defaults
task: commonspace.studies.detector.task.Detection
options:
  each_class: false # true makes every class the normal one in turn.
  all_classes: false # true also makes all of them normal at once.
splits: 10
test_size: 0.3
given_split: false
folds: 0
group_equal_rows: true
choices: default
separately: [regularizer, decision, variant]
standardize: auto
boundary: ellipsoid
budget: null
