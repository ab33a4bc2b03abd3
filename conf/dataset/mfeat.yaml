# All six views of UCI Multiple Features. R. P. W. Duin; CC BY 4.0.
name: mfeat
reader: commonspace.datasets.benchmarks.mfeat
target: 0
files:
  mfeat/mfeat-fou:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-fou
    sha256: d2bed48a4d302efe77bd80d52e16a211e99efe6fee9baf1c28dcc199c43c50ad
  mfeat/mfeat-fac:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-fac
    sha256: 83be9bc9fd50c6dd0b0532f6b6101956f1cf51c71b33f22d3f0cd2b5befb31b5
  mfeat/mfeat-kar:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-kar
    sha256: db832668544497d0c06a2c1d1bfa0e17ba672812b7cfa6ed19f0941e19e1d7fa
  mfeat/mfeat-pix:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-pix
    sha256: 70a1cd033add46614464a8740ddc23c3693765985bde52ccb6b702bff23b64f1
  mfeat/mfeat-zer:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-zer
    sha256: d4a0e302f2f61e823b906f78818c7c0ef078c0bbc23022affd6607d60ecfe4f3
  mfeat/mfeat-mor:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-mor
    sha256: 8767b326d874f096de06d525a2df4e610f4e9dfe91e29c250d8a3054907e3b61
