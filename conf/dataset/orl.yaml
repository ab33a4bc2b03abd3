# Four feature views of the ORL faces. F. Samaria and A. Harter, Olivetti Research Laboratory (later AT&T
# Laboratories Cambridge).
name: orl
reader: commonspace.datasets.benchmarks.matlab
views: [gist, lbp, hog, centrist]
target: 1
files:
  orl/ORL.mat:
    url: https://raw.githubusercontent.com/danyangzz/PR2022-AMCGM/168bc06933bd952bf3d0366c315a8225037ecb31/data/ORL.mat
    sha256: 304ea70b3c7a735130a8bc59b34f0ade69781d77cacdd69101e148a8a1f7f946
