# BBCSport. D. Greene and P. Cunningham; for non-commercial research. The articles are the BBC's.
name: bbcsport
reader: commonspace.datasets.benchmarks.matlab
views: [first, second]
target: 1
files:
  extra/bbcsport/BBCSport.mat:
    url: https://raw.githubusercontent.com/cshaowang/gmc/bceab2fe2c3c9aab0d5bf2dcce2ee255a53560c9/Dataset/BBCSport.mat
    sha256: 73d5afadcc4d32f35ce85174af900a9ddb227e383ee163a192b4ee9f6c3d74fe
