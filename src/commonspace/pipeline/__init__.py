"""The stages that `dvc repro` runs. They work in the current folder, which is a checkout."""
