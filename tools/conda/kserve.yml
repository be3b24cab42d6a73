# Triton's own client, which the KServe tests use. It needs NumPy 1, and so cannot join checks.yml.
channels: [conda-forge]
dependencies:
  - grpcio
  - numpy<2
  - packaging
  - pillow
  - protobuf
  - pytest
  - python=3.12
  - tritonclient
