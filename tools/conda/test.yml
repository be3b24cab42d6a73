# To run the tests on a Linux that is not Debian, in place of ../debian/test.txt.
channels: [conda-forge]
dependencies:
  - python=3.12
  - git
  - grpcio
  - nodejs
  - numpy
  - openssl
  - pip
  - protobuf
  - pytest
  - setuptools
  - zsh
