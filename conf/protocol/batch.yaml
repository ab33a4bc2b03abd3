# Ten-fold cross-validation of one MvDA fit.
defaults:
  - tenfold
  - _self_
name: batch
task: commonspace.studies.discriminant.task.Incremental
options:
  steps: none
  vectorise: ${oc.select:method.vectorise,false}
