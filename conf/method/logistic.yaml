# A separate logistic regression for each view.
defaults:
  - override /protocol@_global_.protocol: tenfold
name: logistic
_target_: commonspace.studies.crossmodal.baselines.Separate
model: logistic
C: [1.0e-3, 1.0e-2, 0.1, 1.0]
standardize: ${protocol.standardize}
