# The Tennessee Eastman process of J. Downs and E. Vogel, as run by E. Russell, L. Chiang and
# R. Braatz; University of Illinois licence. Columns count from 1. The views and the columns nearest
# each fault are model-labelled, from the variables' names and the simulator's source.
name: tep
reader: commonspace.datasets.series.tep
target: 0
views:
  feeds: [1, 2, 3, 4, 42, 43, 44, 45]
  reactor: [6, 7, 8, 9, 21, 51]
  separator: [11, 12, 13, 14, 22, 48, 52]
  compressor: [5, 10, 20, 46, 47]
  stripper: [15, 16, 17, 18, 19, 49, 50]
  analysers: [23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41]
series:
  naming_incident: first
  faulty_sensors:
    d04: [9, 21, 51]
    d05: [11, 22, 52]
    d06: [1, 44]
    d07: [4, 45]
    d10: [18]
    d11: [9, 21, 51]
    d12: [11, 22, 52]
    d14: [9, 21, 51]
    d16: [18, 19, 50]
    d17: [9, 21, 51]
    d18: [11, 22, 52]
    d19: [5, 46, 48, 49, 50]
    d20: [7, 13]
file_list:
  sha256: tep.sha256
  folder: extra/tep
  url: https://raw.githubusercontent.com/camaramm/tennessee-eastman-profBraatz/0643318858ce7c87292bd59820b459e12a13d009
