# Ten-fold cross-validation of classifiers, with settings chosen inside each training part.
name: tenfold
task: commonspace.studies.crossmodal.task.CrossModal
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
