"""For tests that need a GPU, but not PyTorch."""

import shutil

import pytest

needs_gpu = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no NVIDIA GPU")
