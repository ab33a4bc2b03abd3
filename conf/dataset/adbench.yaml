# 22 of ADBench's tables, one at a time. S. Han, X. Hu, H. Huang, M. Jiang and Y. Zhao, 2022.
# The collection is BSD-2, and each table keeps the terms of its source.
name: adbench
reader: commonspace.datasets.adbench.adbench
table: cardio
target: 0
file_list:
  sha256: adbench.sha256
  folder: extra/adbench
  url: https://raw.githubusercontent.com/Minqi824/ADBench/3dac8221081e190f157d78e93bfa8867f90d0965/adbench/datasets/Classical
