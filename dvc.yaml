# Nothing goes through DVC's cache: results and reports are committed, and data can be fetched.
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
        - ${src}/datasets/caltech7.sha256
        - ${src}/datasets/skab.sha256
      outs:
        - data/raw/${item}: { cache: false, persist: true }

  prepare:
    foreach: ${datasets}
    do:
      cmd: ${stage} prepare ${item}
      deps:
        - conf/dataset/${item}.yaml
        - data/raw/${item}
        - ${src}/datasets
      outs:
        - data/prepared/${item}.npz: { cache: false }

  evaluate:
    foreach: ${mssvdd}
    do:
      cmd: ${stage} evaluate mssvdd ${item}
      params: [profile, seed, "profiles.${profile}", sensitivity]
      deps:
        - data/prepared/${item}.npz
        - conf/decision
        - conf/grid
        - conf/regularizer
        - conf/method/mssvdd.yaml
        - conf/method/ocsvm.yaml
        - conf/method/ssvdd.yaml
        - conf/method/svdd.yaml
        - conf/protocol/fair.yaml
        - conf/protocol/published.yaml
        - conf/config.yaml
        - ${src}/axes.py
        - ${src}/base.py
        - ${src}/caching.py
        - ${src}/datasets/dataset.py
        - ${src}/experiments
        - ${src}/kernels.py
        - ${src}/oneclass
        - ${src}/pipeline/mssvdd.py
        - ${src}/pipeline/stage.py
        - ${src}/rbf.py
        - ${src}/rows.py
        - ${src}/solvers
        - ${src}/threads.py
        - ${src}/views.py
      outs:
        - results/${profile}/mssvdd/${item}: { cache: false }

  report:
    foreach: ${mssvdd}
    do:
      cmd: ${stage} report mssvdd ${item}
      deps:
        - data/published
        - results/${profile}/mssvdd/${item}
        - ${src}/reporting
      outs:
        - reports/${profile}/mssvdd/${item}: { cache: false }

  evaluate_detector:
    foreach: ${detector}
    do:
      cmd: ${stage} evaluate detector ${item}
      params: [profile, seed, "profiles.${profile}", detection]
      deps:
        - data/prepared/bbcsport.npz
        - data/prepared/breast_cancer.npz
        - data/prepared/caltech7.npz
        - data/prepared/handwritten.npz
        - data/prepared/ionosphere.npz
        - data/prepared/mfeat.npz
        - data/prepared/msrc.npz
        - data/prepared/robot.npz
        - data/prepared/skab.npz
        - data/prepared/spectf.npz
        - data/prepared/wikipedia.npz
        - conf/method/detector.yaml
        - conf/method/peers.yaml
        - conf/protocol/defaults.yaml
        - conf/protocol/published.yaml
        - conf/config.yaml
        - ${src}/axes.py
        - ${src}/base.py
        - ${src}/caching.py
        - ${src}/datasets/dataset.py
        - ${src}/detection
        - ${src}/experiments
        - ${src}/kernels.py
        - ${src}/pipeline/detector.py
        - ${src}/pipeline/stage.py
        - ${src}/rbf.py
        - ${src}/rows.py
        - ${src}/solvers
        - ${src}/threads.py
        - ${src}/views.py
      outs:
        - results/${profile}/detector/${item}: { cache: false }

  report_detector:
    foreach: ${detector}
    do:
      cmd: ${stage} report detector ${item}
      deps:
        - results/${profile}/detector/${item}
        - ${src}/reporting
      outs:
        - reports/${profile}/detector/${item}: { cache: false }

  evaluate_crossmodal:
    foreach: ${crossmodal}
    do:
      cmd: ${stage} evaluate crossmodal ${item}
      params: [profile, seed, "profiles.${profile}"]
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
        - ${src}/axes.py
        - ${src}/base.py
        - ${src}/caching.py
        - ${src}/crossmodal
        - ${src}/datasets/dataset.py
        - ${src}/experiments
        - ${src}/kernels.py
        - ${src}/labels.py
        - ${src}/pipeline/crossmodal.py
        - ${src}/pipeline/stage.py
        - ${src}/rbf.py
        - ${src}/rows.py
        - ${src}/solvers
        - ${src}/threads.py
        - ${src}/views.py
      outs:
        - results/${profile}/crossmodal/${item}: { cache: false }

  report_crossmodal:
    foreach: ${crossmodal}
    do:
      cmd: ${stage} report crossmodal ${item}
      deps:
        - results/${profile}/crossmodal/${item}
        - ${src}/reporting
      outs:
        - reports/${profile}/crossmodal/${item}: { cache: false }

  evaluate_discriminant:
    foreach: ${discriminant}
    do:
      cmd: ${stage} evaluate discriminant ${item}
      params: [profile, seed, "profiles.${profile}"]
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
        - conf/protocol/tenfold.yaml
        - conf/protocol/view_steps.yaml
        - conf/config.yaml
        - ${src}/axes.py
        - ${src}/base.py
        - ${src}/caching.py
        - ${src}/datasets/dataset.py
        - ${src}/discriminant
        - ${src}/experiments
        - ${src}/labels.py
        - ${src}/pipeline/discriminant.py
        - ${src}/pipeline/stage.py
        - ${src}/rows.py
        - ${src}/threads.py
        - ${src}/views.py
      outs:
        - results/${profile}/discriminant/${item}: { cache: false }

  report_discriminant:
    foreach: ${discriminant}
    do:
      cmd: ${stage} report discriminant ${item}
      deps:
        - data/published
        - results/${profile}/discriminant/${item}
        - ${src}/reporting
      outs:
        - reports/${profile}/discriminant/${item}: { cache: false }

  summarise:
    cmd: ${stage} summarise
    deps:
      - data/published
      - results/${profile}/crossmodal
      - results/${profile}/detector
      - results/${profile}/discriminant
      - results/${profile}/mssvdd
      - ${src}/pipeline/publish.py
      - ${src}/reporting
    outs:
      - reports/${profile}/headline: { cache: false }
      - reports/${profile}/index.html: { cache: false }
      - reports/${profile}/tables.tex: { cache: false }
      - results/${profile}/mssvdd_scores.csv: { cache: false }
      - results/${profile}/mssvdd_times.csv: { cache: false }
    metrics:
      - results/${profile}/metrics.json: { cache: false }
