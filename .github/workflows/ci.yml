name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  python:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: make lint test

  pipeline:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
          - {nextflow: "24.10.0", java: 21} # the oldest that the pipeline supports, which predates Java 25
          - {nextflow: latest-stable, java: 25}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: ${{ matrix.java }}
      - uses: nf-core/setup-nextflow@v2
        with:
          version: ${{ matrix.nextflow }}
      - uses: nf-core/setup-nf-test@v1
        with:
          version: "0.9.5"
      - run: make pipeline-test
        env:
          SCOIGET_TEST_PATIENTS: 200
      - run: make nf-test

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: nf-core/setup-nextflow@v2
      - run: make image
      - run: nextflow run . -profile test,docker

  cuda-image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Make room for the CUDA libraries
        run: sudo rm -rf /usr/share/dotnet /usr/local/lib/android
      - run: make image VARIANT=cuda
