#!/usr/bin/env python3
"""Records with viewers on the live page, and reports the mosaic's rate beside the take's verdict.

One viewer follows the mosaic, and another a crop; stalled ones ask and never read.

  watch_live.py [--stalled N] [--no-crop] [--save FOLDER] -- rigrec record RIG --out TAKE ...
"""

import argparse
import contextlib
import json
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import IO, Any

ANNOUNCEMENT = "live page: "
# No proxy, whatever the environment says.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Viewer(threading.Thread):
    """Asks for one picture after another, as the page does, until the recorder ends."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.times: list[float] = []
        self.sets: set[int] = set()
        self.with_faults = 0
        self.picture = b""
        self.start()

    def run(self) -> None:
        while True:
            try:
                with OPENER.open(self.url, timeout=30) as reply:
                    self.picture = reply.read()
                    facts = json.loads(reply.headers["Rigrec-Preview"])
            except urllib.error.HTTPError:
                time.sleep(0.1)
                continue
            except OSError:
                return
            self.times.append(time.monotonic())
            self.sets.add(facts["set"])
            self.with_faults += bool(facts["faults"])

    def figures(self) -> dict[str, Any]:
        gaps = [later - earlier for earlier, later in zip(self.times, self.times[1:], strict=False)]
        return {
            "pictures": len(self.times),
            "different_sets": len(self.sets),
            "with_faults": self.with_faults,
            "fps": round(len(gaps) / sum(gaps), 1) if gaps else None,
            "longest_gap_ms": round(1000 * max(gaps)) if gaps else None,
            "last_bytes": len(self.picture),
        }


def read(url: str) -> str:
    with OPENER.open(url, timeout=30) as reply:
        return str(reply.read().decode())


def find_url(messages: IO[str]) -> str:
    for line in messages:
        sys.stderr.write(line)
        if ANNOUNCEMENT in line:
            return line.split(ANNOUNCEMENT)[1].strip()
    sys.exit("watch_live.py: the recorder ended without serving a page")


def stall(url: str) -> socket.socket:
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    connection.connect(("127.0.0.1", urllib.parse.urlsplit(url).port))
    connection.sendall(b"GET /api/mosaic HTTP/1.1\r\nHost: localhost\r\n\r\n")
    return connection


def watch(url: str, recorder: subprocess.Popen[str], n_stalled: int) -> dict[str, float]:
    """Returns the last metrics of the previews. Stalled viewers are renewed every second."""
    metrics: dict[str, float] = {}
    while recorder.poll() is None:
        with contextlib.suppress(OSError), contextlib.ExitStack() as stalled:
            for line in read(url + "metrics").splitlines():
                if line.startswith("rigrec_preview_"):
                    metrics[line.split()[0]] = float(line.split()[1])
            for _ in range(n_stalled):
                stalled.enter_context(stall(url))
            time.sleep(1)
    return metrics


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--stalled", type=int, default=0, metavar="N")
    parser.add_argument("--no-crop", action="store_true")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep the last pictures")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    command = [*options.command, "--listen", "0", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as recorder:
        assert recorder.stdout is not None
        assert recorder.stderr is not None
        url = find_url(recorder.stderr)
        threading.Thread(target=sys.stderr.writelines, args=[recorder.stderr]).start()
        viewers = {"mosaic": Viewer(url + "api/mosaic")}
        if not options.no_crop:
            camera = json.loads(read(url + "api/status"))["cameras"][0]["name"]
            viewers["crop"] = Viewer(f"{url}api/crop?camera={camera}&width=1024&height=768")
        metrics = watch(url, recorder, options.stalled)
        take = json.load(recorder.stdout)
    for name, viewer in viewers.items():
        viewer.join()
        if options.save:
            (options.save / f"{name}.jpg").write_bytes(viewer.picture)
    result = {key: take.get(key) for key in ("sets", "complete_sets", "error")}
    print(json.dumps(result | {name: v.figures() for name, v in viewers.items()} | metrics))
    return recorder.returncode


if __name__ == "__main__":
    sys.exit(main())
