# The MS-SVDD paper's protocol.
name: published
task: commonspace.studies.mssvdd.task.OneClass
splits: 5
test_size: 0.3
given_split: true # Use the data set's own test rows, if it has any.
folds: 5
group_equal_rows: false
choices: default # Which variants, regularizers and rules run when none is named.
separately: [regularizer, decision, variant] # Each combination selects its own settings.
standardize: true
boundary: sphere # Of MS-SVDD and S-SVDD.
budget: null # The most settings that one method may try.
