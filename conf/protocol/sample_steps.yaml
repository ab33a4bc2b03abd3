# Add and delete samples, and compare with a batch fit after each step.
defaults:
  - batch
  - _self_
name: sample_steps
compared_under: null
options:
  steps: samples
