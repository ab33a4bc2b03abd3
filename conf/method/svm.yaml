# A separate RBF SVM for each view, with scikit-learn's defaults.
defaults:
  - override /protocol@_global_.protocol: tenfold
name: svm
_target_: commonspace.studies.crossmodal.baselines.Separate
model: svm
standardize: ${protocol.standardize}
