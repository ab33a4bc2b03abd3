# MSRC-v1. Images by J. Winn, A. Criminisi and T. Minka; for non-commercial research.
name: msrc
reader: commonspace.datasets.benchmarks.matlab
views: [colour, hog, gist, lbp, centrist]
target: 1
files:
  extra/msrc/MSRC-v5.mat:
    url: https://raw.githubusercontent.com/ChuanbinZhang/Multi-view-datasets/03ead31e6538322e4e0701c3c28a01595c1a015d/MSRC-v5.mat
    sha256: 3b3adfad0b4e484cef1c1ecd64ec887ddde9f7655ed638e2fee1f047ae2c9ff0
