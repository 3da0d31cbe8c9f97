"""Print locks/conda.yml: the versions of locks/runtime.txt, but torch is a CPU build from conda-forge, which lags."""

from pathlib import Path

LOCK = Path(__file__).parents[1] / "locks" / "runtime.txt"
CUDA_ONLY = ("cuda-", "nvidia-", "torch==", "triton==")
HEADER = """\
# Written by `make lock`. The CPU image, and Nextflow's conda profile.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pytorch-cpu=2.10.0
  - pip
  - pip:"""

pins = [line for line in LOCK.read_text().splitlines() if not line.startswith(CUDA_ONLY) and "'win32'" not in line]
print(HEADER, *(f"      - {pin}" for pin in pins), sep="\n")
