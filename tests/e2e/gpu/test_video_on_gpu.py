"""--store video, with the pictures made on a GPU."""

import random

import numpy as np
import pytest

import takes
from exports import export, picture
from gpus import needs_gpu
from receivers import needs_dpdk
from recording import emulate_options
from rigs import loopback_rig

pytestmark = needs_gpu
FORMATS = {"cam02": "BayerGB12p", "cam03": "Mono8", "cam04": "RGB8"}
N_SETS = 6


@pytest.mark.parametrize("receiver", ["direct", pytest.param("dpdk", marks=needs_dpdk)])
def test_the_gpu_gives_the_video_of_the_cpu(rigrec, receiver):
    (rigrec.folder / "noise.pgm").write_bytes(
        b"P5\n98 50\n255\n" + random.Random(1).randbytes(4900)
    )
    cameras = {name: {"pixel_format": format} for name, format in FORMATS.items()}
    rig = loopback_rig(rigrec.folder, 4, rig={"width": 640, "height": 480, "fps": 5}, **cameras)
    options = ["--store", "video", "--sets", N_SETS, "--gamma", "cam01=2.2", "--receiver", receiver]
    options += emulate_options("replay=noise.pgm", "truth=off")
    for backend in ("cpu", "cuda"):
        said = rigrec("record", rig, *options, "--backend", backend, "--out", backend).stderr
        export(rigrec, backend, "png", f"{backend}-png", "--backend", "cpu")
    if takes.read_manifest(rigrec.folder / "cuda")["video"]["encoder"] != "libx264":
        pytest.skip("NVENC works here, and its pictures are not x264's")
    assert "by libx264, since NVENC failed" in said

    def pictures(backend):
        return [picture(path) for path in sorted(rigrec.folder.glob(f"{backend}-png/*/*.png"))]

    assert len(pictures("cuda")) == 4 * N_SETS
    assert all(map(np.array_equal, pictures("cuda"), pictures("cpu")))
