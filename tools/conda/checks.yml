# What the tests compare against, the linters, and the benchmarks' peers. Versions are held so that a
# new release cannot fail an unchanged tree, and because the solver takes five minutes without them.
channels: [conda-forge]
dependencies:
  - python=3.12
  # References and clients
  - dask-core=2026.8
  - distributed=2026.8
  - einops=0.8
  - grpcio=1.78
  - grpcurl
  - h5py=3.16
  - imagecodecs=2026.5
  - ml_dtypes=0.5
  - netcdf4=1.7
  - nibabel=5.4
  - numpy=2.5
  - pandas=3.0
  - pillow=12.3
  - pip
  - protobuf=6.33
  - py-opencv=4.13=headless*
  - pytest
  - safetensors=0.8
  - scipy=1.18
  - setuptools
  - tifffile=2026.9
  - torchvision=0.25
  - tqdm
  - xarray=2026.9
  - zarr=3.4
  # Linters
  - biome=2.4
  - buf=1.66
  - mypy=1.20
  - ruff=0.16
  - types-protobuf
  # Peers. OpenBLAS is what NumPy's own wheels multiply with.
  - libarrow-flight=23.0
  - libblas=*=*openblas
  - matplotlib-base=3.11
  - numexpr=2.14
  - pyarrow=23.0
  - pytorch-cpu=2.10
  - threadpoolctl
  # What several of those share
  - hdf5=1.14
  - libprotobuf=6.33
  - ffmpeg=8.1
  - libabseil=20260107
