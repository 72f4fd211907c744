#!/usr/bin/env python3
"""Measures --store video on a real frame, panned and with fresh noise, from emulated cameras.

It gives the luma PSNR and the size, the recorder's CPU time against ffmpeg's for the same frames
and settings, and the export's time against a copy. The emulator runs on loopback, in a process
whose CPU time is not counted. It needs NumPy and ffmpeg.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

N_FILES = 60  # a frame refers only to the one before, so these are always new
FORMATS = {"rggb": "BayerRG8", "grbg": "BayerGR8", "gbrg": "BayerGB8", "bggr": "BayerBG8"}
TUNING = {
    "h264": "libx264 -preset superfast -x264-params stitchable=1:scenecut=0",
    "hevc": "libx265 -preset ultrafast -x265-params log-level=none:scenecut=0:frame-threads=1",
}


class Run(NamedTuple):
    output: bytes
    wall_s: float
    cpu_s: float


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*words: object) -> Run:
    wall_s, cpu_s = time.perf_counter(), children_cpu_s()
    result = subprocess.run([str(word) for word in words], capture_output=True)
    if result.returncode not in (0, 3):
        raise SystemExit(result.stderr.decode())
    return Run(result.stdout, time.perf_counter() - wall_s, children_cpu_s() - cpu_s)


def ffmpeg(*words: object) -> Run:
    return run("ffmpeg", "-nostdin", "-v", "error", "-y", *words)


def read_pgm(path: Path) -> NDArray[np.uint8]:
    data = path.read_bytes()
    header = re.match(rb"P5\s+(\d+)\s+(\d+)\s+255\s", data)
    if header is None:
        raise SystemExit(f"{path} is no binary PGM of 8 bits")
    return np.frombuffer(data, np.uint8, offset=header.end()).reshape(int(header[2]), -1)


def tile(
    picture: NDArray[np.uint8], height: int, width: int, top: int = 0, left: int = 0
) -> NDArray[np.uint8]:
    """Repeats it as far as needed, from that corner on."""
    rows = (np.arange(height) + top) % picture.shape[0]
    columns = (np.arange(width) + left) % picture.shape[1]
    return np.asarray(picture[np.ix_(rows, columns)], np.uint8)


def luma(rgb: bytes) -> NDArray[np.float32]:
    pixels = np.frombuffer(rgb, np.uint8).reshape(-1, 3).astype(np.float32)
    return pixels @ np.array([0.299, 0.587, 0.114], np.float32)


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.rigrec = options, folder, options.rigrec
        self.take = folder / "take"
        source = read_pgm(options.frame)
        height, width = source.shape
        self.width, self.height = options.size or (width, height)
        (folder / "frames").mkdir()
        random = np.random.default_rng(1)
        # Steps of two keep the Bayer order.
        for number in range(N_FILES):
            panned = tile(source, self.height, self.width, 2 * number, 4 * number)
            noise = random.normal(0, options.noise, (self.height, self.width))
            frame = np.rint(panned + noise).clip(0, 255).astype(np.uint8)
            header = f"P5\n{self.width} {self.height}\n255\n".encode()
            (folder / "frames" / f"{number:02}.pgm").write_bytes(header + frame.tobytes())

    def record(self, fps: int, store: str = "video") -> tuple[dict[str, Any], Run]:
        options, rig = self.options, self.folder / "rig.ini"
        rig.write_text(
            f"[rig]\nname = video\nfps = {fps}\npixel_format = {FORMATS[options.pattern]}\n"
            f"width = {self.width}\nheight = {self.height}\nexposure_us = 200\nbuffer_ms = 1000\n"
            "[trigger]\nmode = ptp\n"
            "[link a]\ninterface = lo\nhost_address = 127.0.0.1\npacket_size = 8192\n"
            + "".join(
                f"[camera cam{number}]\nlink = a\naddress = 127.0.10.{number + 1}\n"
                for number in range(options.cameras)
            )
        )
        shutil.rmtree(self.take, ignore_errors=True)
        keys = ["--set", f"replay={self.folder / 'frames'}", "--set", "truth=off"]
        words = ["--out", self.take, "--seconds", options.seconds, "--store", store]
        words += ["--backend", options.backend, "--receiver", "direct", "--json"]
        if store == "video":
            words += ["--codec", options.codec]
            words += ["--quality", options.quality] if options.quality else []
        with subprocess.Popen(
            [self.rigrec, "emulate", rig, *keys], stdout=subprocess.PIPE
        ) as emulator:
            try:
                assert emulator.stdout is not None
                emulator.stdout.readline()
                recorder = run(self.rigrec, "record", rig, *words)
            finally:
                emulator.terminate()
                emulator.communicate()
        return json.loads(recorder.output), recorder

    def debayer(self) -> None:
        (self.folder / "rgb").mkdir()
        for path in (self.folder / "frames").iterdir():
            out = self.folder / "rgb" / f"{path.stem}.png"
            words = ["--pattern", self.options.pattern, "--backend", "cpu"]
            run(self.rigrec, "debayer", path, out, *words)

    def psnrs(self) -> list[float]:
        """Of the first sets, each against the original that it is most like."""

        def lumas(pattern: Path) -> NDArray[np.float32]:
            rgb = ffmpeg("-pattern_type", "glob", "-i", pattern, *raw).output
            return luma(rgb).reshape(-1, self.width * self.height)

        raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
        words = ["--format", "png", "--out", self.folder / "png", "--cameras", "cam0"]
        run(self.rigrec, "export", self.take, *words, "--sets", "0-29")
        originals = lumas(self.folder / "rgb" / "*.png")
        errors = []
        for decoded in lumas(self.folder / "png" / "cam0" / "*.png"):
            nearest = np.abs(originals[:, ::101] - decoded[::101]).sum(axis=1).argmin()
            errors.append(np.square(originals[nearest] - decoded).mean())
        return [float(10 * np.log10(255**2 / error)) for error in errors]

    def ffmpeg_cpu_s(self, n_frames: int, quality: int) -> tuple[float, float]:
        """From mosaics, as the recorder gets them, and from NV12; an ffmpeg for each camera."""
        mosaics, nv12 = self.folder / "mosaics", self.folder / "nv12"
        ffmpeg("-i", self.folder / "frames" / "%02d.pgm", "-f", "rawvideo", mosaics)
        ffmpeg("-i", self.folder / "rgb" / "%02d.png", "-f", "rawvideo", "-pix_fmt", "nv12", nv12)
        cameras = self.options.cameras
        cpus = max(len(os.sched_getaffinity(0)) // cameras, 1)
        tuning = f"-c:v {TUNING[self.options.codec]} -tune zerolatency -qp {51 - quality // 2}"
        tuning += f" -bf 0 -g 30 -threads {cpus} -thread_type slice -frames:v {n_frames // cameras}"
        planes = "nv12" if self.options.codec == "h264" else "yuv420p"

        def encode(path: Path, format: str) -> float:
            source = f"-stream_loop -1 -f rawvideo -s {self.width}x{self.height} -pix_fmt {format}"
            words = [*source.split(), "-i", path, "-pix_fmt", planes, *tuning.split()]
            begun = children_cpu_s()
            with ThreadPoolExecutor(cameras) as threads:
                list(threads.map(lambda _: ffmpeg(*words, "-f", "null", "-"), range(cameras)))
            return children_cpu_s() - begun

        return encode(mosaics, f"bayer_{self.options.pattern}8"), encode(nv12, "nv12")

    def time_export(self) -> tuple[Run, Run]:
        """Both end with their files on the disk."""
        run("sync", "-f", self.folder)
        for path in self.take.rglob("*.mcap"):
            path.read_bytes()
        copy = self.folder / "copy"
        script = 'cp -r --reflink=never "$0" "$1" && sync "$1"/*/*.mcap'
        copied = run("sh", "-c", script, self.take, copy)
        words = ["--format", "video", "--out", self.folder / "mp4", "--backend", "cpu"]
        return run(self.rigrec, "export", self.take, *words), copied


def measure(bench: Bench) -> None:
    options = bench.options
    _, receiving = bench.record(options.fps, "none")
    result, recorder = bench.record(options.fps)
    video = json.loads((bench.take / "take.json").read_text())["video"]
    n_frames = result["frames"]["ok"] + result["frames"]["mistimed"]
    n_pixels = bench.width * bench.height
    size = sum(path.stat().st_size for path in bench.take.rglob("*.mcap"))
    print(
        f"{options.cameras} x {bench.width}x{bench.height} at {options.fps} fps, {video}: "
        f"{result['complete_sets']} of {result['sets']} sets complete"
    )
    bench.debayer()
    psnrs = bench.psnrs()
    print(f"luma PSNR {np.mean(psnrs):.1f} dB, at worst {min(psnrs):.1f}")
    print(f"size {size / 1e6:.1f} MB, {n_frames * n_pixels / size:.1f}:1 against raw")
    of_mosaics, of_nv12 = bench.ffmpeg_cpu_s(n_frames, video["quality"])
    print(
        f"CPU {recorder.cpu_s:.2f} s, where --store none takes {receiving.cpu_s:.2f}: "
        f"{recorder.cpu_s / of_mosaics:.2f}x ffmpeg from mosaics, "
        f"{recorder.cpu_s / of_nv12:.2f}x ffmpeg from NV12"
    )
    exported, copied = bench.time_export()
    print(f"export {exported.wall_s:.2f} s, {exported.wall_s / copied.wall_s:.2f}x a copy")
    fps = options.fps
    while options.climb and result["complete_sets"] == result["sets"]:
        print(f"no loss at {fps} fps, {fps * options.cameras * n_pixels / 1e6:.0f} Mpixel/s")
        fps += max(fps // 5, 1)
        result, _ = bench.record(fps)
    if options.climb:
        print(f"at {fps} fps: {sorted({loss['cause'] for loss in result['losses']})}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frame", type=Path, help="a real mosaic, as a PGM of 8 bits")
    parser.add_argument("--pattern", choices=FORMATS, default="rggb")
    parser.add_argument("--size", type=int, nargs=2, help="crops or tiles it")
    parser.add_argument("--noise", type=float, default=2, help="its deviation, in levels")
    parser.add_argument("--cameras", type=int, default=4)
    parser.add_argument("--fps", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--codec", choices=TUNING, default="h264")
    parser.add_argument("--quality", type=int)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--climb", action="store_true", help="raises the rate until a set is lost")
    parser.add_argument("--rigrec", type=Path, default=Path(__file__).parents[1] / "build/rigrec")
    with tempfile.TemporaryDirectory() as folder:
        measure(Bench(parser.parse_args(), Path(folder)))


if __name__ == "__main__":
    main()
