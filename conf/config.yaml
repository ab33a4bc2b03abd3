defaults:
  - _self_
  - dataset: breast_cancer
  - modality: all
  - regularizer: auto
  - decision: auto
  - grid: paper
  - protocol: published
  - method: mssvdd

seed: 0
workers: -1 # Processes; -1 is one for each core. The results do not depend on it.
cluster: null # "local" or a scheduler's address runs on Dask.
data_dir: data
tracking: ${oc.env:MLFLOW_TRACKING_URI,sqlite:///mlflow.db} # null turns MLflow off

hydra:
  run:
    dir: ${new_folder:outputs}
  sweep:
    dir: ${new_folder:multirun}
  job_logging:
    root:
      level: WARNING
  help:
    header: Run one experiment, or with -m a sweep over comma-separated choices.
