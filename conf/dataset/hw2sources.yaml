# Digits of MNIST paired with digits of USPS. Collected by H. Wang and others, 2019.
# No terms are stated.
name: hw2sources
reader: commonspace.datasets.benchmarks.matlab
views: [mnist, usps]
target: 1
files:
  extra/multiview/HW2sources.mat:
    url: https://raw.githubusercontent.com/cswanghao/gbs/7447079c82efb1f5a50acc8a647c7136d840d3bb/Dataset/HW2sources.mat
    sha256: 06ec42c071b6ae965dbf0b3e88c0009a94ee3f2ee02c5372ec8c1848110b13ba
