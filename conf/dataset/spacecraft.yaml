# 40 telemetry channels of the SMAP satellite and the MSL rover, one at a time. K. Hundman and
# others, NASA JPL, 2018, who also labelled the faults. No terms are stated for the data.
name: spacecraft
reader: commonspace.datasets.families.one_series
family: spacecraft
series_name: E-8
target: 0
file_list:
  sha256: spacecraft.sha256
  folder: extra/spacecraft
  url: https://raw.githubusercontent.com/imperial-qore/TranAD/7ffb98d0c18189cc3d9ab732b4cb0278200a0af0/data/SMAP_MSL
