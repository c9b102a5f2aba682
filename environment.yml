# All that builds, runs and tests coppice, for machines without root. See docs/install.md.
name: coppice
channels:
  - conda-forge
dependencies:
  # Tools
  - binutils
  - cmake>=3.22
  - cxx-compiler>=2  # From this version on, it works from PATH alone.
  - ninja
  - pkg-config
  # Libraries
  - cli11
  - eigen
  - fast_float
  - fmt
  - hdf5=2.*=nompi_*
  - libarchive
  - libboost-devel
  - libdeflate
  - openmpi=5
  - pugixml
  - re2
  - simdjson
  - spdlog>=1.12  # Earlier builds bring their own fmt.
  - tomlplusplus
  - xxhash
  - zlib
  # Figures, reports and the Python package
  - h5py
  - jinja2
  - matplotlib-base
  - pandas
  - python>=3.10
  # Tests
  - gmock
  - gtest
  - hypothesis
  - pip
  - pytest
  - scipy
  - setuptools
  - xz
  - zstd
