"""The examples on sets in GPU memory. They need a GPU."""

import os
import subprocess
import sys

import numpy as np
import pytest

import examples
from classifying import classify
from consuming import Sharing
from exports import picture
from gpus import needs_gpu
from package import PATH, package
from program import TIMEOUT_S
from recording import emulate_options
from rigs import loopback_rig

pytestmark = needs_gpu


@pytest.fixture
def take(rigrec):
    """Twenty sets of four cameras, the last of which loses every fifth frame."""
    sizes = {"cam02": {"width": 1280, "height": 720}, "cam03": {"width": 100, "height": 90}}
    usual = {"width": 640, "height": 360, "fps": 5, "buffer_ms": 20000}
    rig = loopback_rig(rigrec.folder, 4, rig=usual, **sizes)
    faults = emulate_options("cam04:lose_for_good=5")
    rigrec("record", rig, *faults, "--out", "take", "--sets", 20, status=3)
    return package.open(rigrec.folder / "take")


def built(name):
    if not (examples.FOLDER / name).exists():
        pytest.skip(f"this build left out the example {name}")
    return name


def brightness(frame):
    if frame.status != "ok":
        return frame.status
    levels = frame.rgb().sum(axis=2, dtype=np.int64)
    y, x = np.unravel_index(levels.argmax(), levels.shape)
    return f"mean {levels.sum() / (3 * levels.size):.3f}, brightest at {x},{y}"


def test_the_kernel_gives_numpys_answers(rigrec, take):
    sharing = Sharing(rigrec, "play", "take", "--fast")
    result = examples.run(built("brightness"), sharing.socket)
    assert sharing.finish() == "played 20 of 20 sets\n"
    expected = [f"{s.number} {name} {brightness(frame)}" for s in take for name, frame in s.items()]
    assert result.stdout.splitlines() == expected
    assert sum("mean" in line for line in expected) > 60


def test_the_window_draws_from_gpu_memory(rigrec, take, tmp_path):
    sharing = Sharing(rigrec, "play", "take", "--fast")
    result = examples.run(built("window"), sharing.socket, "--off-screen", tmp_path / "last.ppm")
    assert sharing.finish() == "played 20 of 20 sets\n"
    *whole, lost = [frame.rgb() for frame in take[19].values()]
    assert lost is None
    examples.assert_shows(picture(tmp_path / "last.ppm"), *whole, np.zeros((360, 640, 3)))
    assert result.stdout.startswith("drew 20 sets and skipped 0, from GPU memory"), result.stderr


def test_the_model_sees_on_the_gpu_what_it_sees_in_the_take(rigrec):
    pytest.importorskip("timm")
    if not (weights := os.environ.get("RIGREC_WEIGHTS")):
        pytest.skip("RIGREC_WEIGHTS does not name the weights of timm/resnet18.a1_in1k")
    path = os.pathsep.join([str(PATH), *sys.path])

    def python(*args):
        command, env = [sys.executable, *args], {**os.environ, "PYTHONPATH": path}
        return subprocess.check_output(command, env=env, text=True, timeout=TIMEOUT_S)

    # The GPU's convolutions keep only ten bits of each factor.
    classify(rigrec, python, weights, ["--device", "cuda", "--weights", weights], tolerance=0.03)
