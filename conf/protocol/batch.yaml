# Ten-fold cross-validation of one MvDA fit.
name: batch
task: commonspace.studies.discriminant.task.Incremental
options:
  steps: none
  vectorise: ${oc.select:method.vectorise,false}
splits: 10
test_size: null
given_split: false
folds: 3
group_equal_rows: false
choices: default
separately: [variant]
standardize: true
budget: null
compared_under: classify # What a sweep uses if its methods have different protocols.
