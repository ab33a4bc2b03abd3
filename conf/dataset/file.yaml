# Your own table or multi-view .mat file; see docs/files.md.
name: null # By default the file's name.
reader: commonspace.datasets.labelled.from_file
path: null
views: null # {name: [columns or patterns], ...}, or {name: file, ...}
label: null # The column of class labels.
target: null # The label, or labels, that one-class methods describe; all takes turns.
time: null # The column of times, if it is not found rightly.
in_time_order: ${oc.select:protocol.in_time_order,false} # Sorts the rows, and takes empty cells.
encoding: null # A text file's, if not UTF-8, UTF-16 or Windows-1252.
sheet: null # A workbook's, by name or number.
group: null # A column whose equal values stay on one side of every split.
cycle: null # The column that tells runs apart; see docs/cycles.md.
cycle_per_file: false # true makes each file in the folder `path` one run.
rate: null # The samples a second of waveforms that do not say; see docs/waveforms.md.
frame: null # The length of their frames in seconds.
