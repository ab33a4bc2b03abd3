# The ten folds of `tenfold` for any classifier, with each view scaled as suits its kind.
defaults:
  - tenfold
  - _self_
name: classify
standardize: auto
ridge: auto # MvDA's
