# Web pages, by their words and their links. Collected by H. Wang and others, 2019.
# No terms are stated.
name: webkb
reader: commonspace.datasets.benchmarks.matlab
views: [text, links_1, links_2]
target: 1
files:
  extra/multiview/WebKB.mat:
    url: https://raw.githubusercontent.com/cswanghao/gbs/7447079c82efb1f5a50acc8a647c7136d840d3bb/Dataset/WebKB.mat
    sha256: dda84f719e55a0010635df20c009e899f5dd1893682060762efeecb91cfeb36a
