# Species by their texts, proteomes and genes. M. Brbić and others, 2016.
# No terms are stated.
name: prokaryotic
reader: commonspace.datasets.benchmarks.matlab
views: [text, proteome, genes]
target: 1
files:
  extra/multiview/prokaryotic.mat:
    url: https://raw.githubusercontent.com/mbrbic/Multi-view-LRSSC/87ab93f3e414181e6c8d374fb0fe73777aec86a1/datasets/prokaryotic.mat
    sha256: 03cb4ac0b175d606d8d276b124b2a784eb8d6c4bafb89d9cd521d238139996a1
