# What builds the Python module and the wheels. Python is the oldest that they run on.
channels: [conda-forge]
dependencies:
  - python=3.11
  - auditwheel
  - wheel
  - cython>=3.1
  - patchelf
  - pip
  - scikit-build-core
  - setuptools
