# Screw-tightening runs: every fourth of 5,000. N. West and J. Deuse, 2023; MIT.
name: screws
reader: commonspace.datasets.screws.screws
target: ok
file_list:
  sha256: screws.sha256
  folder: extra/screws
  url: https://raw.githubusercontent.com/nikolaiwest/2023-anomaly-detection-hicss/fa470b04ebac2c86a1a1cc23e66432856f69f1ea/data
