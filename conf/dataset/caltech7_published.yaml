# The features of Y. Li, F. Nie, H. Huang and J. Huang (AAAI 2015), which are linked from
# https://github.com/yeqinglee/mvdata. Download the file yourself.
name: caltech7_published
reader: commonspace.datasets.caltech.published
path: data/Caltech101-7.mat
target: 1
