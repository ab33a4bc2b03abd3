# UCI SPECTF Heart. K. J. Cios, L. A. Kurgan and L. S. Goodenday; CC BY 4.0.
name: spectf
reader: commonspace.datasets.benchmarks.spectf
target: 0
files:
  spectf/SPECTF.train:
    url: https://raw.githubusercontent.com/Payuing/evoDNN/79b727d5062a27d3f8e95f175c509613f52e58aa/src/dataset/spectf_train.csv
    sha256: 9c837e4fd4b7931d9be5304989e39f284f35f767518ffd4dfd42a6a519a9f30c
  spectf/SPECTF.test:
    url: https://raw.githubusercontent.com/Payuing/evoDNN/79b727d5062a27d3f8e95f175c509613f52e58aa/src/dataset/spectf_test.csv
    sha256: 467a65c81e14a71c029fa58bf9350ecdf28ff072303b99a832e8606e193a3882
