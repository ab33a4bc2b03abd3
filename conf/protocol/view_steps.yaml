# Add and delete views, and compare with a batch fit after each step.
defaults:
  - batch
  - _self_
name: view_steps
compared_under: null
options:
  steps: views
