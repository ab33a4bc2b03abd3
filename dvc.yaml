# Nothing goes through DVC's cache: results and reports are committed, and data can be fetched.
# Each stage lists the code that it imports, which tests/test_layout.py checks.
vars:
  - stage: python -m commonspace.pipeline
  - src: src/commonspace

stages:
  download:
    foreach: ${datasets}
    do:
      cmd: ${stage} download ${item}
      deps:
        - conf/dataset/${item}.yaml
        - ${src}/datasets/checksums
      outs:
        - data/raw/${item}: { cache: false, persist: true }

  prepare:
    foreach: ${datasets}
    do:
      cmd: ${stage} prepare ${item}
      deps:
        - conf/dataset/${item}.yaml
        - data/raw/${item}
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/datasets
        - ${src}/detection/clock_changes.py
        - ${src}/experiments/config.py
        - ${src}/experiments/folders.py
        - ${src}/io/atomic.py
        - ${src}/io/images.py
        - ${src}/io/signals
        - ${src}/io/tables
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/prepare.py
        - ${src}/pipeline/profile.py
        - ${src}/signals
        - ${src}/solvers/compilation.py
        - ${src}/solvers/curves.py
      outs:
        - data/prepared/${item}.npz: { cache: false }

  # The profile is part of this stage's name, so dvc.lock remembers every profile's results.
  evaluate:
    matrix:
      profile: ["${profile}"]
      part: ${mssvdd}
    cmd: ${stage} evaluate mssvdd ${item.part} --profile ${item.profile}
    params: [seed, "profiles.${item.profile}", sensitivity]
    deps:
      - data/prepared/${item.part}.npz
      - conf/decision
      - conf/grid
      - conf/modality
      - conf/regularizer
      - conf/method/mssvdd.yaml
      - conf/method/ocsvm.yaml
      - conf/method/ssvdd.yaml
      - conf/method/svdd.yaml
      - conf/protocol/published.yaml
      - conf/config.yaml
      - ${src}/__init__.py
      - ${src}/core
      - ${src}/datasets/dataset.py
      - ${src}/experiments
      - ${src}/io/atomic.py
      - ${src}/oneclass
      - ${src}/pipeline/__main__.py
      - ${src}/pipeline/evaluate.py
      - ${src}/pipeline/profile.py
      - ${src}/solvers/compilation.py
      - ${src}/solvers/simd
      - ${src}/solvers/sphere
      - ${src}/solvers/subspace
      - ${src}/studies/mssvdd/baselines.py
      - ${src}/studies/mssvdd/evaluation.py
      - ${src}/studies/mssvdd/task.py
    outs:
      - results/${item.profile}/mssvdd/${item.part}: { cache: false }

  report:
    foreach: ${mssvdd}
    do:
      cmd: ${stage} report mssvdd ${item}
      deps:
        - data/published
        - results/${profile}/mssvdd/${item}
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/profile.py
        - ${src}/pipeline/report.py
        - ${src}/reporting
        - ${src}/studies/mssvdd/paper.py
        - ${src}/studies/mssvdd/tables.py
      outs:
        - reports/${profile}/mssvdd/${item}: { cache: false }

  evaluate_fair:
    foreach: ${fair}
    do:
      cmd: ${stage} evaluate fair ${item} --profile ${common_profile}
      params: [seed, "profiles.${common_profile}", turns, large]
      deps:
        - data/prepared/${item}.npz
        - conf/decision
        - conf/grid/paper.yaml
        - conf/modality
        - conf/regularizer
        - conf/method/knn_loo.yaml
        - conf/method/knn_views.yaml
        - conf/method/lof_loo.yaml
        - conf/method/mahalanobis.yaml
        - conf/method/mssvdd.yaml
        - conf/method/ocsvm.yaml
        - conf/method/ssvdd.yaml
        - conf/method/svdd.yaml
        - conf/protocol/fair.yaml
        - conf/protocol/published.yaml
        - conf/config.yaml
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/datasets/dataset.py
        - ${src}/experiments
        - ${src}/io/atomic.py
        - ${src}/oneclass
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/evaluate.py
        - ${src}/pipeline/profile.py
        - ${src}/solvers/compilation.py
        - ${src}/solvers/simd
        - ${src}/solvers/sphere
        - ${src}/solvers/subspace
        - ${src}/studies/fair/baselines.py
        - ${src}/studies/fair/evaluation.py
        - ${src}/studies/mssvdd/baselines.py
        - ${src}/studies/mssvdd/task.py
      outs:
        - results/${common_profile}/fair/${item}: { cache: false }

  report_fair:
    foreach: ${fair}
    do:
      cmd: ${stage} report fair ${item} --profile ${common_profile}
      deps:
        - results/${common_profile}/fair/${item}
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/profile.py
        - ${src}/pipeline/report.py
        - ${src}/reporting
        - ${src}/studies/fair/tables.py
      outs:
        - reports/${common_profile}/fair/${item}: { cache: false }

  evaluate_detector:
    foreach: ${detector}
    do:
      cmd: ${stage} evaluate detector ${item} --profile ${common_profile}
      params: [seed, "profiles.${common_profile}", detection]
      deps:
        - data/prepared/bbcsport.npz
        - data/prepared/breast_cancer.npz
        - data/prepared/caltech7.npz
        - data/prepared/handwritten.npz
        - data/prepared/ionosphere.npz
        - data/prepared/mfeat.npz
        - data/prepared/msrc.npz
        - data/prepared/robot.npz
        - data/prepared/screws.npz
        - data/prepared/spectf.npz
        - data/prepared/wikipedia.npz
        - data/raw/adbench
        - conf/method/detector.yaml
        - conf/method/peers.yaml
        - conf/protocol/defaults.yaml
        - conf/protocol/halves.yaml
        - conf/config.yaml
        - conf/grid/paper.yaml
        - conf/modality
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/datasets/adbench.py
        - ${src}/datasets/dataset.py
        - ${src}/detection/calibration.py
        - ${src}/detection/clock_changes.py
        - ${src}/detection/detector.py
        - ${src}/detection/events.py
        - ${src}/detection/extremes.py
        - ${src}/detection/feed.py
        - ${src}/detection/gaps.py
        - ${src}/detection/history.py
        - ${src}/detection/incidents/episodes.py
        - ${src}/detection/incidents/evidence.py
        - ${src}/detection/incidents/finder.py
        - ${src}/detection/incidents/runs.py
        - ${src}/detection/incidents/table.py
        - ${src}/detection/layout.py
        - ${src}/detection/normal.py
        - ${src}/detection/order.py
        - ${src}/detection/precision.py
        - ${src}/detection/ranges.py
        - ${src}/detection/review.py
        - ${src}/detection/row_labels.py
        - ${src}/detection/rows/kinds.py
        - ${src}/detection/rows/links.py
        - ${src}/detection/rows/memory.py
        - ${src}/detection/rows/model.py
        - ${src}/detection/rows/patterns.py
        - ${src}/detection/rows/states.py
        - ${src}/detection/rows/terms.py
        - ${src}/detection/sample.py
        - ${src}/detection/scaling.py
        - ${src}/detection/seen.py
        - ${src}/detection/silence.py
        - ${src}/detection/snapshot.py
        - ${src}/detection/sources.py
        - ${src}/detection/stream.py
        - ${src}/detection/summary.py
        - ${src}/detection/timing.py
        - ${src}/detection/verdict.py
        - ${src}/detection/watch.py
        - ${src}/experiments
        - ${src}/io/atomic.py
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/evaluate.py
        - ${src}/pipeline/profile.py
        - ${src}/solvers/compilation.py
        - ${src}/solvers/neighbours
        - ${src}/solvers/series/filters.py
        - ${src}/solvers/simd
        - ${src}/studies/detector/baselines.py
        - ${src}/studies/detector/evaluation.py
        - ${src}/studies/detector/task.py
      outs:
        - results/${common_profile}/detector/${item}: { cache: false }

  report_detector:
    foreach: ${detector}
    do:
      cmd: ${stage} report detector ${item} --profile ${common_profile}
      deps:
        - data/published
        - results/${common_profile}/detector/${item}
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/profile.py
        - ${src}/pipeline/report.py
        - ${src}/reporting
        - ${src}/studies/detector/tables.py
      outs:
        - reports/${common_profile}/detector/${item}: { cache: false }

  evaluate_monitor:
    foreach: ${monitor}
    do:
      cmd: ${stage} evaluate monitor ${item} --profile ${common_profile}
      params: [seed, "profiles.${common_profile}"]
      deps:
        - data/published/tsb_ad_auc_pr.csv
        - data/raw/batadal
        - data/raw/ett
        - data/raw/nab
        - data/raw/servers
        - data/raw/skab
        - data/raw/spacecraft
        - data/raw/tep
        - data/raw/turbofan
        - conf/dataset/batadal.yaml
        - conf/dataset/ett.yaml
        - conf/dataset/nab.yaml
        - conf/dataset/servers.yaml
        - conf/dataset/skab.yaml
        - conf/dataset/spacecraft.yaml
        - conf/dataset/tep.yaml
        - conf/dataset/turbofan.yaml
        - conf/method/detector.yaml
        - conf/method/monitor.yaml
        - conf/method/pca.yaml
        - conf/method/peers.yaml
        - conf/method/range_check.yaml
        - conf/method/windows.yaml
        - conf/protocol/series.yaml
        - conf/config.yaml
        - conf/grid/paper.yaml
        - conf/modality
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/datasets/catalogue.py
        - ${src}/datasets/dataset.py
        - ${src}/datasets/download.py
        - ${src}/datasets/families.py
        - ${src}/datasets/pickles.py
        - ${src}/datasets/series.py
        - ${src}/detection
        - ${src}/experiments
        - ${src}/io/atomic.py
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/evaluate.py
        - ${src}/pipeline/profile.py
        - ${src}/solvers/compilation.py
        - ${src}/solvers/neighbours
        - ${src}/solvers/series
        - ${src}/solvers/simd
        - ${src}/studies/detector/baselines.py
        - ${src}/studies/monitor/alarms.py
        - ${src}/studies/monitor/baselines.py
        - ${src}/studies/monitor/evaluation.py
        - ${src}/studies/monitor/families.py
        - ${src}/studies/monitor/figures.py
        - ${src}/studies/monitor/hot_weeks.py
        - ${src}/studies/monitor/measuring.py
        - ${src}/studies/monitor/task.py
      outs:
        - results/${common_profile}/monitor/${item}: { cache: false }

  report_monitor:
    foreach: ${monitor}
    do:
      cmd: ${stage} report monitor ${item} --profile ${common_profile}
      deps:
        - data/published
        - results/${common_profile}/monitor/${item}
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/detection/incidents/metrics.py
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/profile.py
        - ${src}/pipeline/report.py
        - ${src}/reporting
        - ${src}/studies/monitor/overview.py
        - ${src}/studies/monitor/published.py
        - ${src}/studies/monitor/tables.py
      outs:
        - reports/${common_profile}/monitor/${item}: { cache: false }

  evaluate_crossmodal:
    foreach: ${crossmodal}
    do:
      cmd: ${stage} evaluate crossmodal ${item} --profile ${common_profile}
      params: [seed, "profiles.${common_profile}"]
      deps:
        - data/prepared/${item}.npz
        - conf/method/cca.yaml
        - conf/method/cfa.yaml
        - conf/method/logistic.yaml
        - conf/method/supcfa.yaml
        - conf/method/supcfa_untuned.yaml
        - conf/method/svm.yaml
        - conf/protocol/tenfold.yaml
        - conf/config.yaml
        - conf/grid/paper.yaml
        - conf/modality
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/crossmodal
        - ${src}/datasets/dataset.py
        - ${src}/experiments
        - ${src}/io/atomic.py
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/evaluate.py
        - ${src}/pipeline/profile.py
        - ${src}/solvers/classifier
        - ${src}/solvers/compilation.py
        - ${src}/solvers/simd
        - ${src}/studies/crossmodal/baselines.py
        - ${src}/studies/crossmodal/evaluation.py
        - ${src}/studies/crossmodal/probabilities.py
        - ${src}/studies/crossmodal/task.py
      outs:
        - results/${common_profile}/crossmodal/${item}: { cache: false }

  report_crossmodal:
    foreach: ${crossmodal}
    do:
      cmd: ${stage} report crossmodal ${item} --profile ${common_profile}
      deps:
        - results/${common_profile}/crossmodal/${item}
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/profile.py
        - ${src}/pipeline/report.py
        - ${src}/reporting
        - ${src}/studies/crossmodal/tables.py
      outs:
        - reports/${common_profile}/crossmodal/${item}: { cache: false }

  evaluate_discriminant:
    foreach: ${discriminant}
    do:
      cmd: ${stage} evaluate discriminant ${item} --profile ${common_profile}
      params: [seed, "profiles.${common_profile}"]
      deps:
        - data/prepared/${item}.npz
        - conf/method/2dlda.yaml
        - conf/method/2dmvda.yaml
        - conf/method/2dmvidda.yaml
        - conf/method/ilda.yaml
        - conf/method/mvda.yaml
        - conf/method/mvidda.yaml
        - conf/method/vidmvda.yaml
        - conf/protocol/batch.yaml
        - conf/protocol/sample_steps.yaml
        - conf/protocol/view_steps.yaml
        - conf/config.yaml
        - conf/grid/paper.yaml
        - conf/modality
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/datasets/dataset.py
        - ${src}/discriminant
        - ${src}/experiments
        - ${src}/io/atomic.py
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/evaluate.py
        - ${src}/pipeline/profile.py
        - ${src}/studies/discriminant/evaluation.py
        - ${src}/studies/discriminant/task.py
      outs:
        - results/${common_profile}/discriminant/${item}: { cache: false }

  report_discriminant:
    foreach: ${discriminant}
    do:
      cmd: ${stage} report discriminant ${item} --profile ${common_profile}
      deps:
        - data/published
        - results/${common_profile}/discriminant/${item}
        - ${src}/__init__.py
        - ${src}/core
        - ${src}/pipeline/__main__.py
        - ${src}/pipeline/profile.py
        - ${src}/pipeline/report.py
        - ${src}/reporting
        - ${src}/studies/discriminant/tables.py
      outs:
        - reports/${common_profile}/discriminant/${item}: { cache: false }

  summarise:
    matrix:
      profile: ["${profile}"]
    cmd: ${stage} summarise --profile ${item.profile}
    deps:
      - data/published
      - results/${common_profile}/crossmodal
      - results/${common_profile}/detector
      - results/${common_profile}/discriminant
      - results/${common_profile}/fair
      - results/${common_profile}/monitor
      - results/${item.profile}/mssvdd
      - ${src}/__init__.py
      - ${src}/core
      - ${src}/detection/incidents/metrics.py
      - ${src}/io/atomic.py
      - ${src}/pipeline/__main__.py
      - ${src}/pipeline/profile.py
      - ${src}/pipeline/report.py
      - ${src}/pipeline/summarise.py
      - ${src}/reporting
      - ${src}/studies/crossmodal/tables.py
      - ${src}/studies/detector/tables.py
      - ${src}/studies/discriminant/tables.py
      - ${src}/studies/fair/tables.py
      - ${src}/studies/monitor/overview.py
      - ${src}/studies/monitor/published.py
      - ${src}/studies/monitor/tables.py
      - ${src}/studies/mssvdd/headline.py
      - ${src}/studies/mssvdd/paper.py
      - ${src}/studies/mssvdd/tables.py
    outs:
      - reports/${item.profile}/headline: { cache: false }
      - reports/${item.profile}/overview: { cache: false }
      - reports/${item.profile}/index.html: { cache: false }
      - reports/${item.profile}/tables.tex: { cache: false }
      - results/${item.profile}/mssvdd_scores.csv: { cache: false }
      - results/${item.profile}/mssvdd_times.csv: { cache: false }
    metrics:
      - results/${item.profile}/metrics.json: { cache: false }

  log:
    cmd: ${stage} log
    deps:
      - results/${common_profile}/crossmodal
      - results/${common_profile}/detector
      - results/${common_profile}/discriminant
      - results/${common_profile}/fair
      - results/${common_profile}/monitor
      - results/${profile}/mssvdd
    outs:
      - data/logged: { cache: false }
