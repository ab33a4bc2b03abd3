# A seeded sample of the published search.
defaults:
  - paper
  - _self_
name: sample
sample: 64
