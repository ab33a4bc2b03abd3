# 100 simulated turbofan engines, each run until it fails (C-MAPSS, FD001). A. Saxena and K. Goebel,
# NASA, 2008. The source marks no row as faulty, so `worn_cycles` is this protocol's convention.
name: turbofan
reader: commonspace.datasets.series.turbofan
target: 0
training_engines: 60
training_cycles: 50
worn_cycles: 125 # A row counts as faulty if at most this many cycles are left.
files:
  extra/turbofan/train_FD001.txt:
    url: https://raw.githubusercontent.com/JoeZYX/AutoRUL/c8a3315e2044cbf338c0da5bb29290f04e1eafe1/CMAPSSData/train_FD001.txt
    sha256: 963b5e22825b34d8b21c69e1aeb4af3e647050eb672ee8834ba4b5d91d2de0f8
