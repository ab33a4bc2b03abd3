# Rows stay in time order. A data set's own `series` entry says how its protocol differs.
name: series
task: commonspace.studies.monitor.task.Monitoring
in_time_order: true
options:
  false_alarm_rate: ${oc.select:method.false_alarm_rate,0.01}
  training_rows: ${oc.select:dataset.series.training_rows,null} # null: half the leading normal rows
  allow_faulty_training: ${oc.select:dataset.series.allow_faulty_training,false}
  healthy: ${oc.select:dataset.series.healthy,null} # A recording that is reported apart.
  faulty_sensors: ${oc.select:dataset.series.faulty_sensors,null}
  naming_incident: ${oc.select:dataset.series.naming_incident,longest}
  columns: ${oc.select:dataset.views,null}
splits: 1 # Time allows one, whatever this says.
folds: 0
choices: default
separately: [variant]
standardize: true
budget: null
