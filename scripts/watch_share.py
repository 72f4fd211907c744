#!/usr/bin/env python3
"""Takes every set from a recorder with --share, and says how many came, and how soon.

Usage: watch_share.py SOCKET [--images rgb] [--size W H] [--device cuda] [--saturate]
                             [--expect PICTURE.png ...]

It needs the rigrec package, Pillow, and for the GPU, PyTorch. A set's delay runs from the
recorder's receiving its last frame until its tensor exists. With an emulated rig, whose clock is
this host's, the delay from the scheduled time is meaningful too.
"""

import argparse
import contextlib
import json
import os
import threading
import time

import numpy as np
from PIL import Image

import rigrec

STAMPED_ROWS = 3  # the emulator's stamp lies in the first, and debayering spreads it


def milliseconds(delays_ns: list[int]) -> dict[str, float]:
    points = {"median": 50, "p99": 99, "max": 100}
    return {
        name: round(float(np.percentile(delays_ns, at)) / 1e6, 3) for name, at in points.items()
    }


def saturate(device: str, burden: dict[str, int]) -> None:
    """Takes all of the GPU's memory that is left, and multiplies matrices until the end."""
    import torch

    def multiply() -> None:
        with torch.cuda.stream(torch.cuda.Stream(device)):
            matrix = torch.rand(8192, 8192, device=device)
            product = matrix @ matrix
            hoard = []
            for step in (2**28, 2**25, 2**21):
                with contextlib.suppress(torch.cuda.OutOfMemoryError):
                    while True:
                        hoard.append(torch.empty(step, dtype=torch.uint8, device=device))
            burden.update(free_mb=torch.cuda.mem_get_info(device)[0] // 10**6, products=0)
            while threading.main_thread().is_alive():
                torch.matmul(matrix, matrix, out=product)
                torch.cuda.current_stream().synchronize()
                burden["products"] += 1

    threading.Thread(target=multiply).start()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("socket")
    parser.add_argument("--images", default="raw")
    parser.add_argument("--size", type=int, nargs=2)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--saturate", action="store_true", help="use up the GPU from set 1 on")
    parser.add_argument("--expect", nargs="+", help="count the RGB frames that show these in turn")
    parser.add_argument("--wait", type=float, default=60, help="seconds for the socket to appear")
    options = parser.parse_args()
    arrays = np if options.device == "cpu" else __import__("torch")
    if options.device != "cpu":
        arrays.zeros(1, device=options.device).sum().item()
    expected = [
        arrays.asarray(np.array(Image.open(path))[STAMPED_ROWS:], device=options.device)
        for path in options.expect or []
    ]
    print("waiting", flush=True)
    deadline = time.monotonic() + options.wait
    while not os.path.exists(options.socket) and time.monotonic() < deadline:
        time.sleep(0.01)

    since_received, since_scheduled = [], []
    n_complete = n_skipped = n_as_expected = 0
    phase = None
    burden: dict[str, int] = {}
    wanted = {"images": options.images, "size": options.size, "device": options.device}
    with rigrec.connect(options.socket, every=True, **wanted) as live:
        for s in live:
            batch = arrays.from_dlpack(s.images)
            since_received.append(time.monotonic_ns() - s.received_ns)
            since_scheduled.append(time.time_ns() - s.scheduled_ns)
            if not options.saturate:  # which leaves no memory for that
                batch[:, ::64, ::64].sum()
            if expected and phase is None:
                likeness = [int((batch[0, STAMPED_ROWS:] == each).sum()) for each in expected]
                phase = likeness.index(max(likeness)) - s.number
            if phase is not None:
                is_equal = batch[:, STAMPED_ROWS:] == expected[(phase + s.number) % len(expected)]
                n_as_expected += is_equal.reshape(len(batch), -1).all(1).sum()
            if options.saturate and len(since_received) == 1:
                saturate(options.device, burden)
            n_complete += s.complete
            n_skipped += s.skipped
    result = {"sets": len(since_received), "complete": n_complete, "skipped": n_skipped}
    result |= {"frames_as_expected": int(n_as_expected)} if options.expect else {}
    delays = {"since_received_ms": since_received, "since_scheduled_ms": since_scheduled}
    print(json.dumps(result | burden | {name: milliseconds(each) for name, each in delays.items()}))


if __name__ == "__main__":
    main()
