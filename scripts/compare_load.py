#!/usr/bin/env python3
"""Records from emulated cameras in several ways, in turns, and prints a line of JSON for each run.

  compare_load.py --frame FRAME.pgm --runs 3 -- '--receiver dpdk' '--receiver direct --page'

Each way is a list of options for `rigrec record`, among which those below may stand too. The store
is `none` unless one is named. Cores are the recorder's alone, between its first and last second.
"""

import argparse
import collections
import functools
import json
import os
import shlex
import struct
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

import numpy as np
from compare_video import read_pgm, tile
from numpy.typing import NDArray
from watch_live import ANNOUNCEMENT, Viewer

SCRIPTS = Path(__file__).resolve().parent
STAMP = struct.Struct("<q4xHH4x")  # the emulator's: the true time, the camera, and the picture


def add_way_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--program", default=SCRIPTS.parent / "build/rigrec")
    parser.add_argument("--rig", default=SCRIPTS.parent / "configs/reference-workstation.ini")
    parser.add_argument(
        "--frame", help="a real frame for the cameras to replay, or a folder of them"
    )
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--store", default="none")
    parser.add_argument("--consumer", metavar="OPTIONS", help="run watch_share.py with these")
    parser.add_argument("--page", action="store_true", help="follow the live page's mosaic")
    parser.add_argument(
        "--check", action="store_true", help="compare a raw or lossless take with an 8-bit --frame"
    )


def cpu_seconds(pid: int) -> dict[tuple[str, str], float]:
    """By each thread's ID and name."""
    seconds = {}
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            head, _, tail = (thread / "stat").read_text().rpartition(")")
        except OSError:
            continue
        ticks = sum(map(int, tail.split()[11:13]))
        seconds[thread.name, head.partition("(")[2]] = ticks / os.sysconf("SC_CLK_TCK")
    return seconds


def measure_cores(pid: int, seconds: float) -> dict[str, Any]:
    margin_s = min(1, seconds / 4)
    time.sleep(margin_s)
    begun, before = time.monotonic(), cpu_seconds(pid)
    time.sleep(seconds - 2 * margin_s)
    elapsed, after = time.monotonic() - begun, cpu_seconds(pid)
    cores: dict[str, float] = collections.defaultdict(float)
    for thread, used in after.items():
        cores[thread[1].rstrip("0123456789- ")] += (used - before.get(thread, 0)) / elapsed
    busiest = sorted(cores, key=lambda name: -cores[name])[:4]
    return {
        "cores": round(sum(cores.values()), 2),
        "busiest": {name: round(cores[name], 2) for name in busiest},
    }


def await_recording(messages: IO[str]) -> Viewer | None:
    """Passes the messages on. Returns a viewer of the page, if there is one."""
    url = None
    for line in messages:
        sys.stderr.write(line)
        url = line.partition(ANNOUNCEMENT)[2].strip() or url
        if line.startswith("recording"):
            break
    threading.Thread(target=sys.stderr.writelines, args=[messages]).start()
    return Viewer(url + "api/mosaic") if url else None


def check_take(program: str, take_path: Path, replayed: Path) -> dict[str, int]:
    """By each frame's stamp, since a truth log would cost the emulator too many cores.

    Only several pictures show up bytes that are left from an earlier frame.
    """
    import rigrec

    verify = subprocess.Popen([program, "verify", "--deep", take_path], stdout=sys.stderr)
    take = rigrec.open(take_path)
    paths = sorted(replayed.glob("*.pgm")) if replayed.is_dir() else [replayed]

    @functools.cache
    def tiled(number: int, height: int, width: int) -> NDArray[np.uint8]:
        return tile(read_pgm(paths[number % len(paths)]), height, width)

    def is_as_sent(pixels: NDArray[Any], place: int, scheduled_ns: int) -> bool:
        exposure_ns, camera, number = STAMP.unpack_from(pixels.data)
        is_its_own = camera == place and abs(exposure_ns - scheduled_ns) < 10_000
        sent = tiled(number, *pixels.shape)
        return is_its_own and np.array_equal(
            pixels.ravel()[STAMP.size :], sent.ravel()[STAMP.size :]
        )

    def count(number: int) -> int:
        s = take[number]
        return sum(
            frame.pixels is not None and is_as_sent(frame.pixels, place, s.scheduled_ns)
            for place, frame in enumerate(s.values())
        )

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        n_as_sent = sum(threads.map(count, range(len(take))))
    return {"verify_status": verify.wait(), "frames_as_sent": n_as_sent}


def record_command(way: argparse.Namespace, folder: Path) -> list[str]:
    settings = ["wire_gbps=10", f"replay={way.frame}" if way.frame else "scene=still"]
    words = [way.program, "record", way.rig, "--out", folder / "take", "--json", "--emulate"]
    words += ["--seconds", way.seconds, "--store", way.store]
    words += [f"--emulate-set={setting}" for setting in settings]
    words += ["--share", folder / "socket"] if way.consumer is not None else []
    words += ["--listen", 0] if way.page else []
    return [str(word) for word in words]


def start_consumer(options: str, folder: Path) -> subprocess.Popen[str]:
    command = [sys.executable, str(SCRIPTS / "watch_share.py"), str(folder / "socket")]
    consumer = subprocess.Popen(command + shlex.split(options), stdout=subprocess.PIPE, text=True)
    assert consumer.stdout is not None
    consumer.stdout.readline()  # once it has loaded its libraries
    return consumer


def run(way: argparse.Namespace, options: list[str], folder: Path) -> dict[str, Any]:
    consumer = start_consumer(way.consumer, folder) if way.consumer is not None else None
    command = record_command(way, folder) + options
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as recorder:
        assert recorder.stdout is not None
        assert recorder.stderr is not None
        viewer = await_recording(recorder.stderr)
        cores = measure_cores(recorder.pid, way.seconds) if recorder.poll() is None else {}
        take = json.loads(recorder.stdout.read() or "{}")
    print(json.dumps(take), file=sys.stderr)
    result: dict[str, Any] = {"status": recorder.returncode}
    result |= {key: take[key] for key in ("sets", "complete_sets", "error") if key in take}
    for loss in take.get("losses", []):
        result.setdefault("losses", collections.Counter())[loss["cause"]] += loss["frames"]
    result |= cores
    if viewer is not None:
        viewer.join()
        result |= {"mosaic_fps": viewer.figures()["fps"]}
    if consumer is not None:
        if "sets" not in take:
            consumer.terminate()
        result |= {"consumer": json.loads(consumer.communicate()[0] or "null")}
    if way.check and "sets" in take:
        result |= check_take(way.program, folder / "take", Path(way.frame))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--dir", help="where the takes lie for a while")
    parser.add_argument("ways", nargs="+")
    add_way_options(parser)
    common = parser.parse_args()
    way_parser = argparse.ArgumentParser(allow_abbrev=False)
    add_way_options(way_parser)
    for words in common.ways * common.runs:
        way, options = way_parser.parse_known_args(
            shlex.split(words), argparse.Namespace(**vars(common))
        )
        if way.check and not way.frame:
            parser.error("--check needs --frame")
        with tempfile.TemporaryDirectory(dir=common.dir) as folder:
            print(json.dumps({"way": words} | run(way, options, Path(folder))), flush=True)


if __name__ == "__main__":
    main()
