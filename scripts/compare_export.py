#!/usr/bin/env python3
"""Times PNG export against a loop of OpenCV's debayer and imwrite, on the same CPUs.

rigrec is timed as a whole process, which also reads and checks the frames. OpenCV is given them in
memory, so use a short take. It needs `pip install opencv-python-headless`.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from compare_opencv import load_opencv, run

ORDERS = {"BayerRG8": "RGGB", "BayerGR8": "GRBG", "BayerGB8": "GBRG", "BayerBG8": "BGGR"}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float


def cpu_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(write: Callable[[Path], object], out: Path, n_pictures: int) -> Cost:
    out.mkdir()
    wall_start, cpu_start = time.perf_counter(), cpu_s()
    write(out)
    wall, cpu = time.perf_counter() - wall_start, cpu_s() - cpu_start
    sizes = [path.stat().st_size for path in out.rglob("*.png")]
    if len(sizes) != n_pictures:
        raise SystemExit(f"{len(sizes)} pictures were written instead of {n_pictures}")
    shutil.rmtree(out)
    return Cost(wall, cpu, sum(sizes) / 1e6)


def compare(rigrec: Path, take: Path, camera: str, order: str, rounds: int, scratch: Path) -> None:
    cv2 = load_opencv()
    n_threads = len(os.sched_getaffinity(0))

    def export(format: str, out: Path) -> None:
        options = ["--cameras", camera, "--complete-only", "--threads", str(n_threads)]
        run(rigrec, "export", take, "--format", format, "--out", out, *options, "--backend", "cpu")

    export("pgm", scratch / "raw")
    paths = sorted((scratch / "raw").rglob("*.pgm"))
    mosaics = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in paths]
    shutil.rmtree(scratch / "raw")
    code = getattr(cv2, f"COLOR_Bayer{order}2BGR")

    def with_opencv(out: Path) -> None:
        def write(number: int) -> None:
            cv2.imwrite(str(out / f"{number:08}.png"), cv2.cvtColor(mosaics[number], code))

        # OpenCV releases Python's lock, so the threads do run at once.
        with ThreadPoolExecutor(n_threads) as pool:
            list(pool.map(write, range(len(mosaics))))

    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(measure(lambda out: export("png", out), scratch / "png", len(mosaics)))
        theirs.append(measure(with_opencv, scratch / "png", len(mosaics)))
    a, b = (Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in (ours, theirs))
    print(f"{camera}: {len(mosaics)} frames, {n_threads} threads, OpenCV {cv2.__version__}")
    for name, cost in (("rigrec", a), ("OpenCV", b)):
        print(f"  {name}{cost.wall_s:8.2f} s{cost.cpu_s:8.2f} CPU s{cost.megabytes:9.1f} MB")
    print(
        f"  {b.wall_s / a.wall_s:.1f}x as fast, {b.cpu_s / a.cpu_s:.1f}x by CPU time; "
        f"files {a.megabytes / b.megabytes:.3f} of the size"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("take", type=Path, help="a take of mosaics; each camera is timed alone")
    parser.add_argument("--rounds", type=int, default=3, help="the figures are their medians")
    parser.add_argument("--rigrec", type=Path, default=Path(__file__).parents[1] / "build/rigrec")
    arguments = parser.parse_args()
    if not arguments.rigrec.is_file():
        parser.error(f"there is no {arguments.rigrec}; run scripts/build.sh, or give --rigrec")
    manifest = arguments.take / "take.json"
    if not manifest.is_file():
        parser.error(f"{arguments.take} is no take: it has no take.json")
    cameras = json.loads(manifest.read_text(encoding="utf-8"))["cameras"]
    orders = {c["name"]: ORDERS[c["pixel_format"]] for c in cameras if c["pixel_format"] in ORDERS}
    if not orders:
        parser.error("the take holds no mosaics; record one with --store raw")
    rigrec, rounds = arguments.rigrec.resolve(), max(arguments.rounds, 1)
    for camera, order in orders.items():
        with tempfile.TemporaryDirectory() as scratch:
            compare(rigrec, arguments.take, camera, order, rounds, Path(scratch))


if __name__ == "__main__":
    main()
