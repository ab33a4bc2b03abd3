# The Skoltech Anomaly Benchmark: a water pump. I. Katser and V. Kozitsin; GPL-3.0.
name: skab
reader: commonspace.datasets.series.skab
target: 0
views:
  vibration: [Accelerometer1RMS, Accelerometer2RMS]
  electrical: [Current, Voltage]
  hydraulic: [Pressure, Volume Flow RateRMS]
  thermal: [Temperature, Thermocouple]
series:
  training_rows: 400
  allow_faulty_training: true # other/2 has faulty rows among those, and the leaderboard keeps them.
  healthy: anomaly-free/anomaly-free
  faulty_sensors: { "valve*": [Volume Flow RateRMS] } # Model-labelled.
file_list:
  sha256: skab.sha256
  folder: extra/skab
  url: https://raw.githubusercontent.com/waico/SKAB/b2c0d46c2971dcbfe71e26087b6d231998bb91c2/data
