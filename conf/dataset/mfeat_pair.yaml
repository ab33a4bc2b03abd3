# Two views of UCI Multiple Features, standing in for TVGraz. R. P. W. Duin; CC BY 4.0.
name: mfeat_pair
reader: commonspace.datasets.benchmarks.mfeat
target: 0
files:
  mfeat/mfeat-fou:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-fou
    sha256: d2bed48a4d302efe77bd80d52e16a211e99efe6fee9baf1c28dcc199c43c50ad
  mfeat/mfeat-kar:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-kar
    sha256: db832668544497d0c06a2c1d1bfa0e17ba672812b7cfa6ed19f0941e19e1d7fa
