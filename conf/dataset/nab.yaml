# 19 real series of the Numenta Anomaly Benchmark, one at a time, with its labelled windows.
# A. Lavin and S. Ahmad, 2015; MIT.
name: nab
reader: commonspace.datasets.families.one_series
family: nab
series_name: machine_temperature_system_failure
target: 0
file_list:
  sha256: nab.sha256
  folder: extra/nab
  url: https://raw.githubusercontent.com/numenta/NAB/ea702d75cc2258d9d7dd35ca8e5e2539d71f3140
