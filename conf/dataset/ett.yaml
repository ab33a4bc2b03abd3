# Two years of a transformer's six loads and its oil temperature, by the hour. H. Zhou and others,
# 2021; CC BY-ND 4.0. No faults are marked, and nobody certifies that there were none.
name: ett
reader: commonspace.datasets.series.ett
target: 0
training_rows: 8760
series:
  healthy: test
files:
  extra/ett/ETTh2.csv:
    url: https://raw.githubusercontent.com/zhouhaoyi/ETDataset/1d16c8f4f943005d613b5bc962e9eeb06058cf07/ETT-small/ETTh2.csv
    sha256: a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b
