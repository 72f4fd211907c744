"""Sets handed live to Python, from recorders and from takes."""

import gc
import socket
import subprocess
import sys
import threading
import time
import zlib

import numpy as np
import pytest

import takes
import truth
from consuming import Sharing, socket_path
from exports import export, picture
from package import PATH, package
from program import REPOSITORY
from recording import outcomes, scheduled_times
from rigs import loopback_rig

ROOMY = {"buffer_ms": 20000}
MIXED = (
    takes.Camera("mosaic", "BayerGB8", 96, 64),
    takes.Camera("grey", "Mono8", 48, 32),
    takes.Camera("colour", "RGB8", 24, 16),
)


def playing(rigrec, *options, **staging):
    take = takes.stage(rigrec.folder / "take", **staging)
    return Sharing(rigrec, "play", take, *options)


def test_every_set_of_a_take_comes_with_its_pixels_losses_and_final_status(rigrec, tmp_path):
    rig = loopback_rig(tmp_path, 3, rig=ROOMY, trigger={"lead_ms": 1000})
    cameras = ["queue=64", "cam02:lose_for_good=7", "cam03:step_after=30", "cam03:step_ms=20"]
    sharing = Sharing(rigrec, "record", rig, "--out", "take", "--sets", 40, cameras=cameras)
    with package.connect(sharing.socket, every=True, quota=64) as live:
        sets = list(live)
        finals = [live.final(s.number) for s in sets]
    sharing.finish(status=3)

    sent, times = truth.read_log(tmp_path / "truth.csv"), scheduled_times(tmp_path / "take")
    assert live.cameras == ["cam01", "cam02", "cam03"]
    assert [(s.number, s.scheduled_ns, s.skipped) for s in sets] == [
        (number, time_ns, 0) for number, time_ns in enumerate(times)
    ]
    table = package.open(tmp_path / "take").table()
    assert [s.scheduled_utc_ns for s in sets] == table.scheduled_utc_ns.tolist()
    for s in sets:
        frame, row = s["cam01"], sent["cam01"][s.number]
        assert (zlib.crc32(frame.pixels), frame.timestamp_ns) == (row.crc32, row.timestamp_ns)
        assert not frame.pixels.flags.writeable and s.images.shape == (3, 96, 128)
        assert np.shares_memory(frame.pixels, np.from_dlpack(s.images))
        is_lost = (s.number + 1) % 7 == 0
        assert (s["cam02"].pixels is None, not s.images[1].any()) == (is_lost, is_lost)
        assert list(s.ok[:2]) == [True, not is_lost]
    for camera in live.cameras:
        fates = [f"{each[camera].status}/{each[camera].cause}".strip("/") for each in finals]
        assert fates == outcomes(rigrec, camera)
    assert finals[-1]["cam03"].cause == "clock_wrong"


def test_the_sets_that_wait_behind_a_silent_camera_all_come(rigrec, tmp_path):
    rig = loopback_rig(tmp_path, rig={**ROOMY, "fps": 50}, trigger={"lead_ms": 500})
    cameras = ["queue=64", "cam02:outage_every=20", "cam02:outage_ms=60000"]
    sharing = Sharing(rigrec, "record", rig, "--out", "take", "--sets", 70, cameras=cameras)
    sets = list(package.connect(sharing.socket, every=True, quota=128))
    sharing.finish(status=3)
    assert [(s.number, s["cam01"].status) for s in sets] == [(k, "ok") for k in range(70)]
    assert sets[-1]["cam02"].status == "missing"


def test_a_recorder_that_does_not_listen_yet_is_waited_for(rigrec):
    path = socket_path(rigrec)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as recorder:
        recorder.bind(path)
        threading.Timer(0.05, recorder.listen).start()
        with pytest.raises(TimeoutError):
            package.connect(path, timeout=0.01)
        assert recorder.accept()[0].recv(100)


def test_a_slow_consumer_gets_the_newest_set_and_is_told_what_it_passed(rigrec, tmp_path):
    sharing = Sharing(rigrec, "arm", loopback_rig(tmp_path, rig=ROOMY), "--out", "shoot")
    with package.connect(sharing.socket) as live:
        last = live.next()
        for _ in range(3):
            time.sleep(1)
            s = live.next()
            assert s.skipped == s.number - last.number - 1 > 5
            last = s
        assert live.final(s.number)["cam01"].status == "ok"
        with pytest.raises(package.LiveError, match="not one of the last sets"):
            live.final(s.number - 1)
        sharing.finish(interrupt=True)
        assert len(list(live)) <= 1


def test_pixels_stay_while_anything_refers_to_them(rigrec):
    sharing = playing(rigrec, "--fast", sets=30)
    with package.connect(sharing.socket, quota=3) as live:
        corner = np.from_dlpack(next(live).images)[1, 10:]
        gc.collect()
        assert [s.number for s in live] == list(range(1, 30))
    sharing.finish()
    del live
    assert np.array_equal(corner, takes.PAIR[1].pixels(1, 0)[10:])


def test_holding_the_whole_quota_is_an_error_and_no_hang(rigrec):
    sharing = playing(rigrec, "--fast")
    with package.connect(sharing.socket, quota=2) as live:
        held = [next(live), next(live)]
        with pytest.raises(TimeoutError):
            live.next(timeout=0.05)
        with pytest.raises(package.LiveError, match="larger quota"):
            next(live)
        held.pop()
        assert next(live).number == 2
    assert sharing.finish().startswith("played")


@pytest.mark.parametrize("store", ["raw", "lossless"])
def test_play_gives_two_consumers_the_pixels_of_export_whole_and_scaled(rigrec, tmp_path, store):
    def fate(camera, number):
        return ("missing", "no_frame", 0) if (camera, number) == (0, 2) else None

    sharing = playing(rigrec, "--fast", "--consumers", 2, cameras=MIXED, fate=fate, store=store)
    export(rigrec, "take", "png", status=3)
    whole = package.connect(sharing.socket, images="rgb")
    small = package.connect(sharing.socket, images="rgb", size=(12, 8), every=True)
    for number, (one, other) in enumerate(zip(whole, small, strict=True)):
        assert (one.number, other.number, one.complete) == (number, number, number != 2)
        assert one.scheduled_ns == takes.scheduled_ns(number)
        with pytest.raises(ValueError, match="connect with size"):
            one.images  # noqa: B018
        for place, camera in enumerate(MIXED):
            if fate(place, number):
                assert one[camera.name].cause == "no_frame" and not other.images[place].any()
                continue
            rgb = np.atleast_3d(picture(tmp_path / "out" / camera.name / f"{number:08}.png"))
            rgb = np.broadcast_to(rgb, (camera.height, camera.width, 3))
            assert np.array_equal(one[camera.name].pixels, rgb)
            boxes = rgb.reshape(8, camera.height // 8, 12, camera.width // 12, 3)
            assert np.array_equal(other.images[place], np.floor(boxes.mean((1, 3)) + 0.5))
    assert (number, sharing.finish()) == (9, "played 10 of 10 sets\n")


def test_play_keeps_the_takes_rate_and_hands_out_no_damaged_pixels(rigrec, tmp_path):
    take = takes.stage(tmp_path / "take", sets=21, per_segment=100)
    (segment,) = takes.segments(take / "left")
    takes.flip_byte(segment, segment.read_bytes().index(takes.PAIR[0].pixels(0, 0).tobytes()) + 9)
    sharing = Sharing(rigrec, "play", take, "--speed", 2)
    sets = list(package.connect(sharing.socket, every=True, quota=32))
    sharing.finish(status=3)
    assert [s["left"].cause for s in sets] == ["damaged_take"] + [""] * 20
    assert not sets[0].images[0].any()
    assert sets[-1].received_ns - sets[0].received_ns >= 19 * 25_000_000


@pytest.mark.parametrize("option", ["--consumers", "--share-mb"])
def test_a_bad_count_is_refused_by_its_options_name(rigrec, option):
    take = REPOSITORY / "tests/data/take-v1"
    refusal = rigrec("play", take, "--share", "rig.sock", option, 0, status=2).stderr
    assert refusal.startswith(f"error: {option} '0' is not a whole number")


def test_what_cannot_be_had_is_refused_with_the_reason(rigrec):
    with pytest.raises(package.LiveError, match="first start rigrec"):
        package.connect("/nowhere/rig.sock")
    sharing = playing(rigrec, "--fast", "--backend", "cpu")
    for options, words in [
        ({"size": (1, 1)}, "at least 1/64"),
        ({"size": (33, 20)}, "even width"),
        ({"size": (40000, 20)}, "from 1 to 32768"),
        ({"size": (32768, 32768), "images": "rgb", "quota": 256}, "--share-mb"),
        ({"quota": 300}, "from 1 to 256"),
        ({"device": "cuda"}, "ask for host memory"),
    ]:
        with pytest.raises(package.LiveError, match=words):
            package.connect(sharing.socket, **options)
    assert len([s.number for s in package.connect(sharing.socket)]) == 10
    sharing.finish()


FORKS = """
import os, sys, rigrec
live = rigrec.connect(sys.argv[1], every=True, quota=3)
first = next(live)
before = first.images.copy()
if os.fork() == 0:
    try:
        next(live)
    except rigrec.LiveError as error:
        print(error)
    del first, live
    sys.exit()
os.wait()
print(*(s.number for s in live), (first.images == before).all())
"""


def test_a_forked_child_neither_takes_nor_gives_back_its_parents_sets(rigrec):
    sharing = playing(rigrec, "--fast")
    command = [sys.executable, "-c", FORKS, sharing.socket]
    said = subprocess.check_output(command, env={"PYTHONPATH": PATH}, text=True).splitlines()
    assert "connect again after fork()" in said[0] and said[1] == "1 2 3 4 5 6 7 8 9 True"
    assert sharing.finish() == "played 10 of 10 sets\n"


def test_consumers_that_lag_cost_another_nothing(rigrec):
    sharing = playing(rigrec, "--speed", 2, "--consumers", 3, sets=100)
    sizes = [(1500, 1500), (3000, 3000)]
    slow = [package.connect(sharing.socket, images="rgb", size=s, every=True) for s in sizes]
    told = [[], []]
    threads = [
        threading.Thread(target=seen.extend, args=[((s.number, s.skipped) for s in live)])
        for seen, live in zip(told, slow, strict=True)
    ]
    for thread in threads:
        thread.start()
    numbers = [s.number for s in package.connect(sharing.socket, every=True, quota=128)]
    for thread in threads:
        thread.join()
    sharing.finish()
    assert numbers == list(range(100))
    for seen in told:
        assert sum(1 + skipped for _, skipped in seen) == seen[-1][0] + 1


def test_a_quota_that_is_larger_than_the_socket_loses_no_set_at_the_end(rigrec):
    sharing = playing(rigrec, "--fast", sets=400)
    numbers = []
    for s in package.connect(sharing.socket, every=True, quota=256):
        time.sleep(0.003)
        numbers.append(s.number)
    sharing.finish()
    assert numbers == list(range(400))
