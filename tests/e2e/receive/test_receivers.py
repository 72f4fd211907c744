"""What each receiver makes of packets that the emulator would never send."""

import struct
import subprocess
import time

import pytest

import takes
import truth
import wire
from freezing import threads_named
from program import TIMEOUT_S, wait_until
from receivers import HAS_DPDK, all_receivers, link_keys, needs_dpdk
from recording import assert_true_frames, emulate_options, record, wait_for_line
from rigs import loopback_rig

CAMERA = "127.0.10.1"
STREAM_PORT_REGISTER = 0xD00
# A memif would not see what the tests send.
TAP = "net_af_packet0,iface=lo"


def streams(take):
    return takes.read_journal(take)[-1]["streams"]


def stream_port():
    with wire.Socket() as asker:
        return asker.read(CAMERA, STREAM_PORT_REGISTER)[1] & 0xFFFF


def start_recording(rigrec, rig, receiver, *options):
    """Returns the process and where the camera streams to."""
    process = rigrec.start("record", rig, "--out", "take", "--receiver", receiver, *options)
    wait_for_line(process.stderr, "recording")
    return process, ("127.0.0.1", stream_port())


def gvsp(kind, block_id, packet_id, body=b""):
    return struct.pack(">HHI", 0, block_id, kind << 24 | packet_id) + body


@all_receivers
def test_junk_is_counted_and_harms_no_frame(rigrec, tmp_path, receiver):
    full = bytes(8192 - 36)
    impossible = [
        b"",
        b"short",
        gvsp(wire.PAYLOAD, 19, 1, full[:-1]),
        gvsp(wire.PAYLOAD, 19, 0, full),
        gvsp(wire.PAYLOAD, 19, 3, full),
        gvsp(wire.TRAILER, 19, 0xFFFFFF, bytes(8)),
        gvsp(wire.LEADER, 19, 0, struct.pack(">IQ", 1, 0)),
        gvsp(wire.LEADER, 19, 1, struct.pack(">IQ", 4, 0)),
        gvsp(0x0F, 19, 1, full),
        gvsp(0x80 | wire.PAYLOAD, 0, 0),
    ]
    rig = loopback_rig(tmp_path, 1, vlan10=link_keys(receiver, TAP))
    options = emulate_options("truth_log=truth.csv")
    process, stream = start_recording(rigrec, rig, receiver, "--sets", 20, *options)
    with wire.Socket(CAMERA) as camera, wire.Socket("127.0.10.99") as stranger:
        for packet in impossible:
            camera.sendto(packet, stream)
        camera.sendto(gvsp(wire.PAYLOAD, 19, 1, full + b"!"), stream)
        stranger.sendto(gvsp(wire.PAYLOAD, 19, 1, full), stream)
    rigrec.finish(process)

    assert_true_frames(tmp_path / "take", truth.read_log(tmp_path / "truth.csv"))
    (counts,) = streams(tmp_path / "take")
    assert (counts["rejected_packets"], counts["kernel_drops"]) == (len(impossible) + 2, 0)
    assert counts["receiver"] == receiver


@all_receivers
def test_a_real_cameras_packets_agree_with_tshark(rigrec, tmp_path, shared_data, receiver):
    """The capture is sent in the name of a camera that no pulse triggers, and makes strays."""
    fields = ["udp.payload", "gvsp.timestamp", "gvsp.payloaddata"]
    command = ["tshark", "-r", shared_data / "captures" / "Basler-acA1300-chunk-data.pcapng"]
    command += ["--enable-heuristic", "gvsp_udp", "-Y", "gvsp", "-T", "fields"]
    command += [word for field in fields for word in ("-e", field)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    packets, stamps, bodies = zip(*(line.split("\t") for line in lines), strict=True)
    expected = [
        (int(stamp, 0) * 8, bytes.fromhex(body)[:200])
        for stamp, body in zip(filter(None, stamps), filter(None, bodies), strict=True)
    ]

    # It has no chunk of the usual facts. A sister model's description places those that it has.
    (tmp_path / "profiles").mkdir()
    (tmp_path / "profiles" / "sent.ini").write_text(
        "[profile]\nbase = basler-ace\n[features]\nchunk_exposure_us = ChunkWidth\n"
        "chunk_gain_db = ChunkHeight\nchunk_lines = ChunkDynamicRangeMax\n"
        "chunk_frame_count = ChunkTimestamp\nchunk_trigger_count = ChunkPixelFormat\n"
    )
    keys = {"pixel_format": "Mono8", "width": 10, "height": 20, "profiles": "profiles"}
    rig = loopback_rig(
        tmp_path,
        1,
        rig={**keys, "profile": "sent", "fps": 2},
        trigger={"mode": "external"},
        vlan10=link_keys(receiver, TAP),
    )
    # Its PayloadSize is that of the real one, whose two other chunks follow the image.
    options = emulate_options(
        "ticks=8ns", "padding_y=28", f"xml={shared_data}/genicam/Basler-acA2440-20gm.xml"
    )
    process, stream = start_recording(rigrec, rig, receiver, "--seconds", 1.5, *options)
    with wire.Socket(CAMERA) as camera:
        for packet in packets:
            camera.sendto(bytes.fromhex(packet), stream)
            time.sleep(0.01)
    process.communicate(timeout=TIMEOUT_S)

    strays = takes.read_strays(tmp_path / "take", "cam01")
    assert len(expected) == 9
    assert [(frame.timestamp_ns, bytes(frame.pixels)) for frame in strays] == expected
    stored = (tmp_path / "take" / "cam01" / "strays" / "000000.mcap").read_bytes()
    facts = [
        struct.unpack_from("<qiIII", stored, page + 176)
        for page in range(0, len(stored), 4096)
        if stored.startswith(b"RIGRECFR", page + 64)
    ]
    chunks = [struct.unpack_from("<8xHH2xHI8xI", bytes.fromhex(b), 208) for b in bodies if b]
    assert facts == [
        (width * 1000, height * 1000, most, ticks, pixel_format)
        for height, width, most, pixel_format, ticks in chunks
    ]


def test_a_camera_without_a_tick_frequency_is_served_directly(rigrec, tmp_path):
    options = ["--out", "take", "--sets", 3, *emulate_options("cam02:ticks=zero")]
    result = rigrec("record", loopback_rig(tmp_path), *options)
    assert "camera 'cam02' reports no tick frequency" in result.stderr
    assert [stream["receiver"] for stream in streams(tmp_path / "take")] == ["aravis", "direct"]


@pytest.mark.parametrize(
    ("gro", "chosen"), [("auto", [True, False]), ("on", [True, True]), ("off", [False, False])]
)
def test_gro_stays_on_where_packets_merge(rigrec, tmp_path, gro, chosen):
    link = {"packet_size": 576, "gro": gro, "receiver_threads": 2}
    rig = loopback_rig(tmp_path, rig={"width": 640, "height": 480}, vlan10=link)
    cameras = ["cam02:gso=off", "scene=still", "wire_gbps=1"]
    record(rigrec, rig, "--sets", 8, "--receiver", "direct", cameras=cameras)

    assert_true_frames(tmp_path / "take", truth.read_log(tmp_path / "truth.csv"))
    assert [stream["gro"] for stream in streams(tmp_path / "take")] == chosen


@needs_dpdk
def test_poll_threads_share_the_cameras(rigrec, tmp_path):
    rig = loopback_rig(tmp_path, 5, vlan10={"receiver_threads": 3})
    options = emulate_options("truth_log=truth.csv", "loss=0.02")
    process = rigrec.start(
        "record", rig, "--out", "take", "--sets", 30, "--receiver", "dpdk", *options
    )
    wait_until(lambda: len(threads_named(process, "poll")) == 3)
    rigrec.finish(process)
    assert_true_frames(tmp_path / "take", truth.read_log(tmp_path / "truth.csv"))


def test_the_direct_receiver_closes_the_stream(rigrec, tmp_path):
    rig = loopback_rig(tmp_path, 1)
    rigrec.emulate(rig)
    process, (_, port) = start_recording(rigrec, rig, "direct", "--sets", 10)
    rigrec.finish(process)
    assert port != 0
    assert stream_port() == 0


def test_the_benchmark_accounts_for_every_frame(rigrec):
    load = ["--width", 128, "--height", 96, "--cameras", 2, "--fps", 50, "--seconds", 0.1]
    report = rigrec.json("bench", "receive", *load)
    figures = {name: figure["value"] for name, figure in report["figures"].items()}

    assert report["frames"] == 10
    assert figures["offered"] == pytest.approx(128 * 96 * 2 * 50 / 1e9)
    for name in ["direct", "direct_gro"] + ["dpdk"] * HAS_DPDK:
        assert 0 < figures[name] <= figures["offered"] * 1.001
        ratio = figures[f"{name}_cpu"] / figures["aravis_cpu"]
        assert figures[f"{name}_cpu_ratio"] == pytest.approx(ratio)
