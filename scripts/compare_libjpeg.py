#!/usr/bin/env python3
"""Shows libjpeg-turbo's lossless JPEG beside rigrec's: size, and speed on one thread.

Each raw frame is tiled to the size that `rigrec bench lossless` uses. Both are timed in CPU time.
It needs imagecodecs, NumPy and Pillow, which are in tests/requirements.txt.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]

# As in `rigrec bench lossless`.
N_FRAMES, HEIGHT, WIDTH, SHIFT = 20, 3000, 4096, 34


class Result(NamedTuple):
    ratio: float
    encode_gb_per_s: float
    decode_gb_per_s: float


def load_imagecodecs() -> Any:
    try:
        return importlib.import_module("imagecodecs")
    except ImportError:
        sys.exit("imagecodecs is missing; run: pip install imagecodecs")


def measure_rigrec(rigrec: Path, path: Path) -> Result:
    command = [str(rigrec), "bench", "lossless", "--image", str(path), "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stderr.strip())
    figures = json.loads(result.stdout)["figures"]
    return Result(*(figures[name]["value"] for name in ("ratio", "cpu_encode", "cpu_decode")))


def tiled(tile: Pixels, shift: int) -> Pixels:
    """Two rows of the mosaic make one row of two components, as in rigrec's streams."""
    rows = (np.arange(HEIGHT) + shift) % (tile.shape[0] & ~1)
    columns = (np.arange(WIDTH) + shift) % (tile.shape[1] & ~1)
    return np.ascontiguousarray(tile[np.ix_(rows, columns)]).reshape(HEIGHT // 2, WIDTH, 2)


def measure_libjpeg(imagecodecs: Any, path: Path) -> Result:
    tile = np.asarray(Image.open(path))
    # Filled, so that no page fault is timed.
    room = bytearray(b"\1" * (2 * HEIGHT * WIDTH))
    decoded = np.ones((HEIGHT // 2, WIDTH, 2), np.uint8)
    sizes, encode_s, decode_s = [], [], []
    for number in range(N_FRAMES):
        frame = tiled(tile, SHIFT * number)
        start = time.thread_time()
        stream = imagecodecs.jpeg8_encode(frame, lossless=True, predictor=7, out=room)
        middle = time.thread_time()
        imagecodecs.jpeg8_decode(stream, out=decoded)
        decode_s.append(time.thread_time() - middle)
        encode_s.append(middle - start)
        sizes.append(len(stream))
        if not np.array_equal(decoded, frame):
            sys.exit(f"libjpeg-turbo did not give {path} back")
    rates = (HEIGHT * WIDTH / statistics.median(s) / 1e9 for s in (encode_s, decode_s))
    return Result(HEIGHT * WIDTH / statistics.mean(sizes), *rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames", type=Path, help="a folder of 8-bit Bayer mosaics, as PGM files")
    parser.add_argument("--rigrec", type=Path, default=Path(__file__).parents[1] / "build/rigrec")
    arguments = parser.parse_args()
    if not arguments.rigrec.is_file():
        parser.error(f"there is no {arguments.rigrec}; run scripts/build.sh, or give --rigrec")
    paths = sorted(arguments.frames.glob("*.pgm"))
    if not paths:
        parser.error(f"there are no PGM files in {arguments.frames}")
    imagecodecs = load_imagecodecs()

    print(f"{imagecodecs.jpeg8_version()}; {WIDTH}x{HEIGHT}; one thread")
    for path in paths:
        ours = measure_rigrec(arguments.rigrec.resolve(), path)
        theirs = measure_libjpeg(imagecodecs, path)
        quotients = Result(*(one / other for one, other in zip(ours, theirs, strict=True)))
        print(f"\n{path.name:28}{'Ratio':>8}{'Encode, GB/s':>14}{'Decode, GB/s':>14}")
        rows = {"rigrec": ours, "libjpeg-turbo": theirs, "rigrec over libjpeg-turbo": quotients}
        for name, (ratio, encode, decode) in rows.items():
            print(f"{name:28}{ratio:8.3f}{encode:14.3f}{decode:14.3f}")


if __name__ == "__main__":
    main()
