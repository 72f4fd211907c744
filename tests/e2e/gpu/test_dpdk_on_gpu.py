"""Frames that a GPU puts together, and managed pools. They need a GPU."""

import json
import zlib

import numpy as np
import pytest

import truth
from consuming import Sharing
from gpus import needs_gpu
from package import package
from receivers import needs_dpdk
from rigs import loopback_rig

pytestmark = needs_gpu
QUIRKS = [
    "loss=0.02 restart_ids=9",
    "chunks=only loss=0.01",
    "multipart=on lose_trailer=3",
    "padding_x=4 packet_shortfall=8",
    "chunks=only image_last=on",
    "lose_for_good=7 extended_ids=on",
]
CAMERAS = [f"cam{n:02}:{word}" for n, words in enumerate(QUIRKS, 1) for word in words.split()]
N_SETS = 20


def record(rigrec, *options):
    """Returns the take, a consumer's sets, what the cameras sent, and how the take finished."""
    rig = loopback_rig(rigrec.folder, len(QUIRKS), rig={"width": 640, "height": 480, "fps": 5})
    words = ["record", rig, "--out", "take", "--sets", N_SETS, "--lead-ms", 1000, *options]
    sharing = Sharing(rigrec, *words, cameras=["queue=64", *CAMERAS])
    sets = list(package.connect(sharing.socket, every=True, quota=32))
    sharing.finish(status=3)
    take, sent = package.open(rigrec.folder / "take"), truth.read_log(rigrec.folder / "truth.csv")
    assert [s.number for s in take if not s.complete] == [6, 13]
    assert len(sets) == N_SETS
    return take, sets, sent, json.loads((rigrec.folder / "take/take.json").read_text())["finished"]


def assert_true(sets, sent):
    frames = [(s.number, name, f) for s in sets for name, f in s.items() if f.status == "ok"]
    assert len(frames) > N_SETS * (len(QUIRKS) - 1) - 10
    for number, name, frame in frames:
        assert zlib.crc32(frame.pixels) == sent[name][number].crc32


@pytest.mark.parametrize(
    ("receiver", "store", "memory"),
    [
        *(pytest.param("dpdk", store, "copy", marks=needs_dpdk) for store in ("raw", "lossless")),
        pytest.param("dpdk", "lossless", "mapped", marks=needs_dpdk),
        pytest.param("dpdk", "raw", "managed", marks=needs_dpdk),
        ("direct", "raw", "managed"),
        ("aravis", "lossless", "managed"),
    ],
)
def test_the_take_and_a_consumer_get_what_was_sent(rigrec, receiver, store, memory):
    options = "--receiver", receiver, "--store", store, "--gpu-memory", memory, "--debayer-all"
    take, sets, sent, finished = record(rigrec, *options)
    assert_true(take, sent)
    assert_true(sets, sent)
    assert rigrec.json("verify", "--deep", "take", status=3)["bad_frames"] == []
    assert finished["debayer"]["failed_frames"] == 0
    if receiver == "dpdk":
        assert {stream["gathered_by"] for stream in finished["streams"]} == {"cuda"}
        # Only the two cameras whose images have to be moved.
        assert finished["debayer"]["copies_to_gpu"] <= 2 * N_SETS + 5


@needs_dpdk
def test_rgb_is_made_where_the_frame_was_born(rigrec):
    take, sets, sent, _ = record(rigrec, "--receiver", "dpdk", "--store", "rgb")
    assert_true(sets, sent)
    for live, stored in zip(sets, take, strict=True):
        for name, frame in live.items():
            assert frame.status != "ok" or np.array_equal(frame.rgb(), stored[name].pixels)
