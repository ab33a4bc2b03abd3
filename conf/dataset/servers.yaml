# Ten servers, one at a time, with their authors' labels; MIT. `machine-*` have 38 sensors (SMD,
# Y. Su and others, 2019), and `omi-*` have 19 (ASD, Z. Li and others, 2021). The training files may
# hold unmarked faults.
name: servers
reader: commonspace.datasets.families.one_series
family: servers
series_name: omi-1
target: 0
file_list:
  sha256: servers.sha256
  folder: extra/servers
  url: https://raw.githubusercontent.com/zhhlee/InterFusion/8c85d511c1f070669ba8c5cf097b8fa4a202d15b/data
