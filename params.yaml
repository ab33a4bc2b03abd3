profile: standard # For the MS-SVDD paper's search.
common_profile: standard # For the other families, which `paper` would only repeat.
seed: 0

# cheap_grid is for linear MS-SVDD, SVDD and OC-SVM, and dear_grid for the other one-class methods.
# most_rows thins out the larger data sets.
# generated is the stream of images that shows incremental MvDA at scale.
# series narrows each family of time series to its shortest one, to some methods and recordings, and
# to their first rows.
profiles:
  tiny:
    cheap_grid: tiny
    dear_grid: tiny
    overrides: [protocol.splits=2, protocol.folds=2, grid.sample=2]
    fair_budget: 6
    most_rows: 500
    adbench: [14_glass, 45_wine]
    series:
      methods: [pca, range_check, monitor]
      recordings: [valve1/1, d04, test, test/61, hot/0]
      most_rows: 1000
    generated: { views: 2, height: 20, width: 30, classes: 3, samples: 6 }
  standard:
    cheap_grid: paper
    dear_grid: sample
    overrides: []
    generated: { views: 5, height: 1080, width: 1920, classes: 3, samples: 30 }
  paper:
    cheap_grid: paper
    dear_grid: paper
    sampled: [breast_cancer] # It is not in the paper, and keeps the sample.
    overrides: []

# The data sets to download and prepare, and those that each family of methods is evaluated on.
datasets: [breast_cancer, robot, caltech7, ionosphere, handwritten, spectf, mfeat, msrc, bbcsport, wikipedia, skab, tep, batadal, spacecraft, nab, servers, turbofan, ett, mfeat_pair, orl, orl_images, adbench, ngs, webkb, hw2sources, prokaryotic, screws]
mssvdd: [breast_cancer, robot, caltech7, ionosphere, handwritten, spectf]
fair: [breast_cancer, robot, caltech7, ionosphere, handwritten, spectf, ngs, bbcsport, webkb, hw2sources, prokaryotic, msrc, wikipedia, orl, screws]

# These sets have no given target, so their first classes take turns. That is five times the work
# on far wider views, and so every method gets one split and a smaller search.
turns:
  sets: [ngs, bbcsport, webkb, hw2sources, prokaryotic, msrc, wikipedia, orl]
  classes: 5
  overrides:
    - protocol.splits=1
    - protocol.folds=3
    - protocol.budget=16
    - protocol.standardize=auto
    - grid.sigma=[scale]
    - grid.n_components=[null,2] # Some classes have too few rows for more.

# These sets have many rows of many columns, so every method gets a smaller search.
large:
  sets: [screws]
  overrides: [protocol.folds=3, protocol.budget=16]

sensitivity:
  dataset: spectf
  eta: [1.0e-4, 1.0e-3, 1.0e-2, 0.1, 1.0]

detector: [adbench, defaults]
detection:
  sets: [robot, caltech7, ionosphere, handwritten, spectf, breast_cancer, mfeat, msrc, bbcsport, wikipedia, screws]
  design: [robot, ionosphere, spectf, mfeat, msrc, bbcsport, wikipedia, screws] # The rest were held out.
  each_class: [mfeat, msrc, bbcsport, wikipedia]
  mfeat_views: [[zer, mor], [fou, kar]]

monitor: [benchmarks]

crossmodal: [wikipedia, mfeat_pair]

discriminant: [mfeat, msrc, orl, orl_images]
