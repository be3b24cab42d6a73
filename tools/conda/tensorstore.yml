# TensorStore, as a reference and a peer. Its libraries clash with those of checks.yml.
channels: [conda-forge]
dependencies:
  - python=3.12
  - tensorstore
