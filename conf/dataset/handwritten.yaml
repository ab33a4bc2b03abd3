# Two views of UCI Multiple Features. R. P. W. Duin; CC BY 4.0.
name: handwritten
reader: commonspace.datasets.benchmarks.mfeat
target: 0
files:
  mfeat/mfeat-zer:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-zer
    sha256: d4a0e302f2f61e823b906f78818c7c0ef078c0bbc23022affd6607d60ecfe4f3
  mfeat/mfeat-mor:
    url: https://raw.githubusercontent.com/gaoxin492/MVP/d5fecd4fe5ad8865506383e5201067f716ffff4b/data/Handwritten/mfeat-mor
    sha256: 8767b326d874f096de06d525a2df4e610f4e9dfe91e29c250d8a3054907e3b61
