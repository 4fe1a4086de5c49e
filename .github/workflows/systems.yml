# Builds and tests Mercer on real machines of each system. The other suites run on x86-64 Linux, from .ci/run.
name: Systems

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: The engine and the command line
        run: cargo test --locked

      - name: CMake installs the library, and a project finds it
        run: |
          cmake -S . -B target/cmake -DMERCER_TARGET_DIR="$PWD/target" -DCMAKE_INSTALL_PREFIX="$PWD/target/prefix"
          cmake --build target/cmake --config Release
          cmake --install target/cmake --config Release
          mkdir target/user
          cp tests/packaging/CMakeLists.txt examples/classify.c bindings/cpp/examples/classify.cpp target/user
          cmake -S target/user -B target/user/build -DCMAKE_PREFIX_PATH="$PWD/target/prefix" \
            -DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE="$PWD/target/prefix/bin" -DCMAKE_BUILD_TYPE=Release
          cmake --build target/user/build --config Release
          for program in c-shared c-static cpp-shared; do "target/prefix/bin/$program" | grep "9 of 9 correct"; done

      - name: LIBSVM's libraries and programs
        run: |
          cargo build --locked --release --manifest-path bindings/libsvm/Cargo.toml
          bindings/libsvm/target/release/svm-train examples/data/iris.train target/iris.libsvm

      - name: The Makefile, with the system's own tools
        if: runner.os != 'Windows'
        run: |
          make install PREFIX="$PWD/target/installed"
          target/installed/bin/mercer train examples/data/iris.train -o target/iris.model
          make uninstall PREFIX="$PWD/target/installed"

      - name: The Python package
        run: |
          pip wheel --no-deps --wheel-dir target/wheel ./bindings/python
          pip install target/wheel/*.whl pandas polars pytest
          pytest --quiet bindings/python/tests

      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.system }}
          path: target/wheel
