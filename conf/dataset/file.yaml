# Your own table or multi-view .mat file; see docs/files.md.
name: null # By default the file's name.
reader: commonspace.datasets.labelled.from_file
path: null
views: null # {name: [columns or patterns], ...}, or {name: file, ...}
label: null # The column of class labels.
target: null # The label, or labels, that one-class methods describe.
