# Newsgroup texts, as three sets of word counts. Collected by H. Wang and others, 2019.
# No terms are stated.
name: ngs
reader: commonspace.datasets.benchmarks.matlab
views: [first, second, third]
target: 1
files:
  extra/multiview/NGs.mat:
    url: https://raw.githubusercontent.com/cswanghao/gbs/7447079c82efb1f5a50acc8a647c7136d840d3bb/Dataset/NGs.mat
    sha256: 9af539d5d9608bebe7d7ed97290571464f7dc51e7ab6a2c8d35d7eb13c3f7f0d
