"""A subscriber that stands still for seconds makes no trigger late, and costs no other anything."""

import time

import pytest

import takes
import truth
from consuming import EVERY, BareConsumer, socket_path
from freezing import frozen
from program import wait_until
from recording import assert_true_frames, outcomes, scheduled_times
from rigs import loopback_rig
from serving import Served

FREEZE_S, FPS = 3, 20
# The main thread reads the meter and moves the pre-roll's horizon. `store` writes a take's frames.
THREADS = {
    "preview": "preview",
    "meter-and-pre-roll": "rigrec",
    "stills": "picture",
    "share": "consumer",
}


def armed(rigrec, tmp_path, buffer_ms, *options):
    rig = loopback_rig(tmp_path, rig={"fps": FPS, "buffer_ms": buffer_ms})
    server = Served(rigrec, "arm", rig, "--out", "shoot", "--pre-roll", 0.5, *options)
    server.wait_for_state("armed")
    take = tmp_path / "shoot" / server.post("start").json["take"]
    server.when_ready("/api/mosaic")
    return server, take


def watch(server):
    """Pictures come all the while, of ever newer sets with every camera in them."""
    end, previews = time.monotonic() + FREEZE_S, []
    while time.monotonic() < end or previews[-1]["set"] - previews[0]["set"] < FREEZE_S * FPS:
        previews.append(server.get("/api/mosaic").preview)
    assert not any(preview["faults"] for preview in previews)


def assert_on_time(take, sent):
    exposures = {row.action_ns: row.exposure_ns for row in sent["cam01"]}
    times = scheduled_times(take)
    assert len(times) > FREEZE_S * FPS
    assert all(abs(exposures[time_ns] - time_ns) < 10_000 for time_ns in times)


@pytest.mark.parametrize("thread", THREADS.values(), ids=THREADS)
def test_the_take_and_the_rest_go_on(rigrec, tmp_path, thread):
    server, take = armed(rigrec, tmp_path, 2000, "--png-every", 10, "--share", "rig.sock")
    consumer = BareConsumer(socket_path(rigrec)).greet(flags=EVERY, quota=256)
    wait_until(lambda: list(take.glob("png/**/*.png")))
    with frozen(server.process, thread):
        time.sleep(FREEZE_S) if thread == "preview" else watch(server)
    watch(server)
    consumer.close()
    (result,) = server.finish()["takes"]

    assert result["complete_sets"] == result["sets"]
    assert result["pictures"] == 2 * len(range(0, result["sets"], 10))
    sent = truth.read_log(tmp_path / "truth.csv")
    assert_on_time(take, sent)
    assert_true_frames(take, sent)


@pytest.mark.parametrize("thread", ["take", "store"])
def test_a_take_that_stands_still_loses_only_what_its_buffer_cannot_hold(rigrec, tmp_path, thread):
    server, take = armed(rigrec, tmp_path, 1000)
    with frozen(server.process, thread):
        watch(server)
    watch(server)
    lost = wait_until(lambda: server.get("/api/status").json["cameras"][0]["lost_frames"])
    server.finish(status=3)

    fates = outcomes(rigrec, "cam01", take=take)
    assert set(fates) == {"ok", "missing/pool_empty"}
    assert fates[-1] == "ok" and fates.count("missing/pool_empty") >= lost
    assert_on_time(take, truth.read_log(tmp_path / "truth.csv"))
    assert len(takes.read_frames(take, "cam01")) == fates.count("ok")


def test_a_stopped_take_that_stands_still_leaves_the_buffer_to_the_next(rigrec, tmp_path):
    server, _ = armed(rigrec, tmp_path, 3000)
    with frozen(server.process, "take"):
        server.post("stop")
        time.sleep(4)
        server.post("start")
        time.sleep(1)
        server.post("stop")
    assert [0 < take["sets"] == take["complete_sets"] for take in server.finish()["takes"]] == [
        True
    ] * 2
