# Current releases of what the tests compare against, the linters, and the benchmarks' peers.
channels: [conda-forge]
dependencies:
  - python=3.12
  # References and clients
  - dask-core
  - distributed
  - einops
  - grpcio
  - grpcurl
  - h5py
  - imagecodecs
  - ml_dtypes
  - netcdf4
  - nibabel
  - numpy>=2
  - pandas
  - pillow
  - pip
  - protobuf
  - py-opencv=4.13=headless*
  - pytest
  - safetensors
  - scipy
  - setuptools
  - tifffile
  - torchvision
  - tqdm
  - xarray
  - zarr
  # To build the wheels
  - auditwheel
  - patchelf
  - scikit-build-core
  # Linters, held to one series so that a new rule cannot fail an unchanged tree
  - biome=2.4
  - buf=1.66
  - mypy=1.20
  - ruff=0.16
  - types-protobuf
  # Peers. OpenBLAS is what NumPy's own wheels multiply with.
  - libarrow-flight
  - libblas=*=*openblas
  - matplotlib-base
  - numexpr
  - pyarrow
  - pytorch-cpu
  - threadpoolctl
