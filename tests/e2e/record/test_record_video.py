"""--store video keeps the promise: every frame that is read shows its own set, or is named lost."""

import json
import os
import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import disks
import heavy
import netns
import takes
from checking import NO_DISK, Report, find
from program import BUILD, REPOSITORY, Program, wait_until
from recording import record, settings_of, tally, wait_for_line
from rigs import loopback_rig
from shoots import Shoot
from video_takes import number_in, numbers_sent, read_packets, write_replay
from videos import Video, run

N_SETS, FPS = 80, 40
LOST = {"cam01": {0, 1, 20, 21, 22, 30, N_SETS - 1}, "cam02": set(), "cam03": {24, 49, 74}}
HAS_PACKAGE = (BUILD / "python/rigrec/_native.abi3.so").exists()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The take, and the number that each camera's frame of each set must show, or None."""
    folder = tmp_path_factory.mktemp("video")
    rig = loopback_rig(
        folder,
        3,
        rig={"fps": FPS, "buffer_ms": 5000},
        cam02={"pixel_format": "Mono8"},
        cam03={"pixel_format": "BayerGB8"},
    )
    missed = ",".join(map(str, sorted(LOST["cam01"])))
    faults = settings_of("queue=64", f"cam01:miss_pulses={missed}", "cam03:lose_for_good=25")
    with netns.Network(), Program(folder) as rigrec:
        options = ["--store", "video", "--sets", N_SETS]
        record(rigrec, rig, *options, cameras=[*write_replay(folder), *faults], status=3)
    sent = numbers_sent(folder / "take", folder / "truth.csv")
    for camera, numbers in sent.items():
        sent[camera] = [None if k in LOST[camera] else n for k, n in enumerate(numbers)]
        assert len(set(sent[camera]) - {None}) == N_SETS - len(LOST[camera])
    return folder / "take", sent


def export(rigrec, take, format, *options, status=3):
    shutil.rmtree(rigrec.folder / "out", ignore_errors=True)
    return rigrec.json("export", take, "--format", format, "--out", "out", *options, status=status)


def numbers_in_pictures(rigrec, camera, n_sets=N_SETS):
    paths = [rigrec.folder / "out" / camera / f"{k:08}.png" for k in range(n_sets)]
    return [number_in(np.asarray(Image.open(p))) if p.exists() else None for p in paths]


def video_of(rigrec, camera):
    return Video(rigrec.folder / "out" / f"{camera}.mp4")


def slices(packet):
    return packet.data.rsplit(b"\0\0\1", 1)[1]


def test_stock_readers_find_packets_with_a_key_frame_after_each_loss(rigrec, recorded, tmp_path):
    take, sent = recorded
    manifest = takes.read_manifest(take)
    assert (manifest["version"], manifest["video"]["codec"]) == (2, "h264")
    assert [camera["pixel_format"] for camera in manifest["cameras"]] == ["RGB8", "Mono8", "RGB8"]
    result = rigrec.json("verify", take, "--deep", status=3)
    assert result["bad_frames"] == result["damage"] == []
    assert result["checked_frames"] == 3 * N_SETS - sum(map(len, LOST.values()))
    for camera, lost in LOST.items():
        packets = read_packets(take / camera)
        assert packets == read_packets(take / camera, takes.NonSeekingReader)
        assert [packet.set for packet in packets] == sorted(set(range(N_SETS)) - lost)
        keys = [packet.set for packet in packets if packet.is_key]
        assert keys == [p.set for p in packets if p.set % 30 == 0 or p.set - 1 in lost]
        (segment,) = takes.segments(take / camera)
        assert segment.stat().st_size < 8192 + sum(len(p.data) + 560 for p in packets)

        (tmp_path / "stream.h264").write_bytes(b"".join(packet.data for packet in packets))
        output = ["-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "gray", "-"]
        frames = np.frombuffer(run("ffmpeg", "-i", tmp_path / "stream.h264", *output), np.uint8)
        shown = [number_in(frame) for frame in frames.reshape(-1, 96, 128)]
        assert shown == [sent[camera][packet.set] for packet in packets]


def test_exports_show_each_set_and_copy_every_packet(rigrec, recorded):
    take, sent = recorded
    export(rigrec, take, "png", "--threads", 4)
    assert {camera: numbers_in_pictures(rigrec, camera) for camera in sent} == sent
    assert export(rigrec, take, "video")["written"] == 3 * N_SETS
    for camera, numbers in sent.items():
        video = video_of(rigrec, camera)
        video.assert_steady(N_SETS, FPS)
        assert [number_in(frame) for frame in video.frames()] == numbers
        assert number_in(video.seek(26)) == numbers[26]
        data = video.path.read_bytes()
        assert data.index(b"moov") < data.index(b"mdat")
        assert all(slices(packet) in data for packet in read_packets(take / camera))

    rigrec("report", take, "--out", "report.html", status=3)
    assert "of h264 at quality 66" in (rigrec.folder / "report.html").read_text()
    assert "is video" in rigrec("compress", take, "--out", "copy", status=1).stderr


@pytest.mark.parametrize(
    ("options", "sets", "copied"),
    [
        (["--sets", "10-64"], range(10, 65), range(30, 65)),
        (["--every", 7, "--codec", "hevc"], range(0, N_SETS, 7), []),
        (
            ["--sets", "55-", "--complete-only"],
            [k for k in range(55, N_SETS - 1) if k != 74],
            range(60, 74),
        ),
    ],
)
def test_a_selection_is_encoded_again_only_where_it_must(rigrec, recorded, options, sets, copied):
    take, sent = recorded
    whole = "--complete-only" in options
    export(rigrec, take, "video", *options, status=0 if whole else 3)
    video = video_of(rigrec, "cam02")
    assert video.stream["codec_name"] == ("hevc" if "hevc" in options else "h264")
    assert [number_in(frame) for frame in video.frames()] == [sent["cam02"][k] for k in sets]
    data = video.path.read_bytes()
    assert all(slices(p) in data for p in read_packets(take / "cam02") if p.set in copied)


@pytest.mark.skipif(not HAS_PACKAGE, reason="this build has no Python package")
def test_python_and_play_give_the_pictures_of_export_in_any_order(rigrec, recorded):
    from consuming import Sharing
    from package import package

    take, sent = recorded
    export(rigrec, take, "png")
    opened = package.open(take)
    for number in [*range(N_SETS)[::-1], *random.Random(1).sample(range(N_SETS), N_SETS)]:
        for camera, numbers in sent.items():
            pixels = opened[number][camera].pixels
            assert (None if pixels is None else number_in(pixels)) == numbers[number]
    picture = Image.open(rigrec.folder / "out/cam03/00000047.png")
    assert np.array_equal(opened[47]["cam03"].rgb(), picture)

    sharing = Sharing(rigrec, "play", take, "--fast")
    played = [s["cam01"].pixels for s in package.connect(sharing.socket, every=True, quota=N_SETS)]
    assert [None if pixels is None else number_in(pixels) for pixels in played] == sent["cam01"]
    sharing.finish()


@pytest.mark.parametrize(("number", "offset"), [(40, 8), (30, -200)], ids=["packet", "key-header"])
def test_damage_costs_the_frames_up_to_the_next_key_frame(rigrec, recorded, number, offset):
    take = shutil.copytree(recorded[0], rigrec.folder / "take")
    (segment,) = takes.segments(take / "cam02")
    packets = read_packets(take / "cam02")
    takes.flip_byte(segment, segment.read_bytes().index(packets[number].data) + offset)
    spoilt = range(number, 60)
    expected = [None if k in spoilt else n for k, n in enumerate(recorded[1]["cam02"])]

    bad = rigrec.json("verify", take, "--deep", status=3)["bad_frames"]
    assert [int(find(r"^camera 'cam02', set (\d+): ", line)) for line in bad] == list(spoilt)
    assert export(rigrec, take, "video", "--cameras", "cam02")["damaged_frames"] == len(spoilt)
    assert [number_in(frame) for frame in video_of(rigrec, "cam02").frames()] == expected

    rigrec("recover", take, status=3)
    assert tally(rigrec, "cam02") == {
        "ok": N_SETS - len(spoilt),
        "missing/damaged_take": len(spoilt),
    }
    assert rigrec.json("verify", take, "--deep", status=3)["bad_frames"] == []
    for reader in takes.READERS:
        assert read_packets(take / "cam02", reader) == [p for p in packets if p.set not in spoilt]
    export(rigrec, take, "png", "--cameras", "cam02")
    assert numbers_in_pictures(rigrec, "cam02") == expected


def test_without_ffmpegs_libraries_all_but_pictures_works(rigrec, recorded, tmp_path):
    take, _ = recorded
    shutil.copy(BUILD / "rigrec", tmp_path)
    module = (BUILD / "rigrec-video.so").read_bytes().replace(b"libavcodec.so", b"libgonenow.so")
    (tmp_path / "rigrec-video.so").write_bytes(module)
    assert b"libav" not in subprocess.check_output(["ldd", tmp_path / "rigrec"]).replace(
        b"libavahi", b""
    )

    def bare(*words, status):
        result = rigrec(*words, status=status, executable=tmp_path / "rigrec")
        return result.stdout + result.stderr

    mend = "video needs FFmpeg's libraries (sudo apt install ffmpeg)"
    checked = bare("verify", take, "--deep", status=3)
    assert "230 of 230 frames match" in checked and "Only checksums were checked" in checked
    assert mend in bare("report", take, "--out", "report.html", status=3)
    bare("export", take, "--format", "csv", "--out", "table.csv", status=3)
    said = bare("export", take, "--format", "png", "--out", "out", status=1)
    assert "cannot be decoded here" in said and mend in said and "libgonenow" in said
    rig = loopback_rig(tmp_path)
    assert mend in bare("record", rig, "--emulate", "--store", "video", "--out", "new", status=1)
    assert not (tmp_path / "new").exists() and not (tmp_path / "out").exists()
    if HAS_PACKAGE:
        shutil.copytree(BUILD / "python/rigrec", tmp_path / "site/rigrec")
        (tmp_path / "site/rigrec/rigrec-video.so").unlink()
        code = f"import rigrec; f = rigrec.open('{take}')[5]['cam01']; print(f.status); f.pixels"
        options = {"cwd": tmp_path / "site", "capture_output": True, "text": True}
        result = subprocess.run([sys.executable, "-c", code], check=False, **options)
        assert result.stdout == "ok\n" and mend in result.stderr and "damage" not in result.stderr


def test_hevc_with_colour_deep_pixels_strays_and_segments(rigrec, tmp_path):
    deep = {"pixel_format": "BayerRG12p"}
    rig = loopback_rig(tmp_path, rig={"width": 640, "height": 480, "segment_mb": 1}, cam02=deep)
    options = ["--store", "video", "--codec", "HEVC", "--quality", 80, "--sets", 16, "--emulate"]
    options += ["--white-balance", "cam02=0.5,1,1", "--png-every", 7, "--out", "take"]
    for setting in ["scene=red", "cam01:extra_frame_us=20000"]:
        options += ["--emulate-set", setting]
    said = rigrec("record", rig, *options).stderr
    manifest = takes.read_manifest(tmp_path / "take")
    assert (manifest["video"]["codec"], manifest["video"]["quality"]) == ("hevc", 80)
    if manifest["video"]["encoder"] != "hevc_nvenc":
        assert "by libx265, since NVENC failed (cannot encode 640x480 with hevc_nvenc" in said
    assert "'cam02': video keeps 8 of its 12 bits" in said
    assert "--white-balance 0.5,1,1" in manifest["cameras"][1]["details"]["colour"]
    colour = rigrec.json("info", "take")["cameras"][1]["colour"]
    assert "0.5,1,1" in colour and f"cam02: {colour}" in rigrec("info", "take").stdout
    again = ["--format", "png", "--out", "again", "--sets", 0, "--gamma", 2]
    assert rigrec("export", "take", *again).stderr.count("comes on top") == 1

    packets = read_packets(tmp_path / "take/cam02")
    assert manifest["sets_per_segment"] == 12
    assert [(p.set, p.segment) for p in packets if p.is_key] == [
        (0, "000000.mcap"),
        (12, "000001.mcap"),
    ]
    strays = read_packets(tmp_path / "take/cam01/strays")
    assert strays and all(packet.is_key and packet.format == "h265" for packet in strays)
    export(rigrec, "take", "video", status=0)
    for camera, red in [("cam01", 255), ("cam02", 128)]:
        video = video_of(rigrec, camera)
        video.assert_steady(16, 20)
        still = np.asarray(Image.open(tmp_path / "take/png" / camera / "00000014.png"))
        for picture in (video.seek(15), still.astype(int)):
            assert np.abs(picture[32:] - [red, 0, 0]).max() <= 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--codec hevc", "--codec is for --store video"),
        ("--gamma 2", "only --store video corrects colour"),
        ("--store video --codec vp9", "use h264 or hevc"),
        ("--store video --quality 101", "100"),
        ("--store video --white-balance grey-world", "grey-world needs a frame"),
    ],
)
def test_wrong_options_are_refused(rigrec, tmp_path, options, message):
    words = ["record", loopback_rig(tmp_path), "--emulate", "--out", "take", *options.split()]
    assert message in rigrec(*words, status=2).stderr


def one_cpu():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@pytest.mark.large
def test_a_slow_encoder_is_foretold_and_its_losses_have_their_cause(rigrec, tmp_path):
    """No CPU encodes noise as HEVC at 60 Mpixel/s and the best quality."""
    (tmp_path / "noise").mkdir()
    for number in range(3):
        pixels = random.Random(number).randbytes(640 * 480)
        (tmp_path / "noise" / f"{number}.pgm").write_bytes(b"P5\n640 480\n255\n" + pixels)
    size = {"width": 640, "height": 480, "fps": 200, "buffer_ms": 100, "exposure_us": 500}
    rig = loopback_rig(tmp_path, 1, rig=size, trigger={"mode": "ptp", "delivery": None})
    rigrec.emulate(rig, "replay=noise")
    options = ["--store", "video", "--codec", "hevc", "--quality", 100]
    report = Report(rigrec, rig, *options, *NO_DISK, preexec_fn=one_cpu)
    if report.json["budget"]["encoder"] != "libx265":
        pytest.skip("NVENC keeps up")
    advised = float(find(r"too slow .* fps = (\S+) would work", report.only("encoder", "fail")))
    assert 0 < advised <= 0.8 * report.json["budget"]["encoder_fps"]

    words = ["record", rig, *options, "--sets", 100, "--out", "take", "--json"]
    result = rigrec(*words, status=3, preexec_fn=one_cpu)
    assert result.stderr.index("libx265 is too slow") < result.stderr.index("encoder fell behind")
    causes = {loss["cause"] for loss in json.loads(result.stdout)["losses"]}
    assert "encoder_slow" in causes
    assert rigrec.json("verify", "take", "--deep", status=3)["bad_frames"] == []


def test_a_stalled_disk_is_not_blamed_on_the_encoder(rigrec, tmp_path):
    rig = loopback_rig(tmp_path, 1, rig={"buffer_ms": 500})
    assert Report(rigrec, rig, "--emulate", "--store", "video", *NO_DISK).lines("encoder")
    flag = disks.stall(rigrec, "pwrite")
    flag.touch()
    recorder = rigrec.start("record", rig, "--emulate", "--store", "video", "--out", "take")
    wait_for_line(recorder.stderr, "frames are being lost")
    recorder.terminate()
    flag.unlink()
    rigrec.finish(recorder, status=3)
    assert set(tally(rigrec, "cam01")) == {"ok", "missing/pool_empty"}


def test_a_failed_encoder_costs_a_frame_and_not_the_next_take(rigrec, tmp_path):
    flag = tmp_path / "fail"
    rigrec.preload("failing_encoder.c", ENCODER_FLAG=str(flag))
    rig = loopback_rig(tmp_path, 1, rig={"buffer_ms": 5000})
    shoot = Shoot(rigrec, rig, "--store", "video", cameras=write_replay(tmp_path))
    failed = shoot.start()
    flag.touch()
    shoot.read_until("warning: take ")
    following = shoot.folder / shoot.ask("wait\nstart --sets 5").removeprefix("started ")
    results = shoot.end(status=3, command="wait\nquit")
    assert results[failed.name]["ended_by"] == "error"
    losses = results[failed.name]["losses"]
    assert [(loss["cause"], loss["frames"]) for loss in losses] == [("encoder_failed", 1)]
    assert rigrec.json("verify", failed, "--deep", status=3)["bad_frames"] == []
    export(rigrec, following, "png", status=0)
    sent = numbers_sent(following, tmp_path / "truth.csv")["cam01"]
    assert numbers_in_pictures(rigrec, "cam01", 5) == sent and None not in sent


@pytest.mark.parametrize("seed", range(int(os.environ.get("RIGREC_VIDEO_KILLS", "2"))))
def test_a_kill_costs_at_most_a_second(rigrec, tmp_path, seed):
    rig = loopback_rig(tmp_path, rig={"fps": FPS, "buffer_ms": 5000})
    rigrec.emulate(rig, "truth_log=truth.csv", "queue=64", *write_replay(tmp_path))
    recorder = rigrec.start("record", rig, "--store", "video", "--out", "take")
    log = tmp_path / "truth.csv"
    wait_until(lambda: len(log.read_bytes().splitlines()) > 2 * FPS)
    time.sleep(random.Random(seed).uniform(0.3, 1.5))
    killed_ns = time.time_ns()
    recorder.kill()
    recorder.wait()

    result = json.loads(rigrec.start("recover", "take", "--json").communicate()[0])
    assert result["finished"]
    export(rigrec, "take", "png")
    times = [e["scheduled_ns"] for e in takes.read_journal(tmp_path / "take", "trigger")]
    for camera, numbers in numbers_sent(tmp_path / "take", log).items():
        shown = numbers_in_pictures(rigrec, camera, len(numbers))
        n_kept = len(read_packets(tmp_path / "take" / camera))
        assert shown == numbers[:n_kept] + [None] * (len(numbers) - n_kept)
        assert times[n_kept - 1] > killed_ns - 10**9


def test_version_2_as_first_written_still_opens(rigrec):
    """Never record it again. The numbers are from the emulator's log."""
    take = REPOSITORY / "tests/data/take-v2-video"
    assert rigrec.json("verify", take, "--deep", status=3)["checked_frames"] == 11
    export(rigrec, take, "png")
    assert numbers_in_pictures(rigrec, "cam01", 6) == [0, 1, 2, None, 4, 5]
    assert numbers_in_pictures(rigrec, "cam02", 6) == [0, 1, 2, 3, 4, 5]


OTHER_TOOLS = """
import json, sys, cv2, sleap_io
capture, sleap = cv2.VideoCapture(sys.argv[1]), sleap_io.load_video(sys.argv[1])
order = [25, 79, 3, 21, 50]
def seek(number):
    capture.set(cv2.CAP_PROP_POS_FRAMES, number)
    return capture.read()[1]
counts = [int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), len(sleap)]
frames = [(k, seek(k)[..., 1].tolist(), sleap[k][..., 0].tolist()) for k in order]
print(json.dumps([counts, frames]))
"""


@pytest.mark.heavy
def test_opencv_and_sleap_read_the_export_and_rerun_the_take(rigrec, recorded, tmp_path):
    take, sent = recorded
    export(rigrec, take, "video")
    counts, frames = json.loads(heavy.python("-c", OTHER_TOOLS, tmp_path / "out/cam01.mp4"))
    assert counts == [N_SETS, N_SETS]
    for number, *pictures in frames:
        assert [number_in(np.array(p)) for p in pictures] == [sent["cam01"][number]] * 2

    def rerun(*words):
        command = [heavy.PYTHON.with_name("rerun"), *words]
        return subprocess.check_output(command, env=rigrec.env, text=True)

    rerun("analytics", "disable")
    rerun("mcap", "convert", take / "cam01/000000.mcap", "-o", tmp_path / "take.rrd")
    chunks = rerun("rrd", "print", tmp_path / "take.rrd").splitlines()
    rows = [int(find(r"with (\d+) rows", line)) for line in chunks if "VideoStream:sample" in line]
    assert sum(rows) == N_SETS - len(LOST["cam01"])
