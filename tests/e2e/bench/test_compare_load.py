import json
import os
import subprocess
import sys

from PIL import Image

from package import PATH
from program import BUILD, REPOSITORY, TIMEOUT_S
from rigs import loopback_rig


def test_each_way_is_recorded_watched_and_checked(tmp_path):
    (tmp_path / "frame.pgm").write_bytes(b"P5\n6 4\n255\n" + bytes(range(24)))
    Image.new("RGB", (128, 96), "red").save(tmp_path / "red.png")
    (tmp_path / "other.pgm").write_bytes(b"P5\n4 4\n255\n" + bytes(16))
    checked = "--store raw --check --frame frame.pgm --emulate-set"
    ways = [f"{checked} cam02:lose_for_good=5", f"{checked} cam02:replay=other.pgm", "--x"]
    red = "--emulate-set cam01:scene=red"
    ways += [f"--page {red} --consumer='--images rgb --expect red.png'"]
    common = ["--program", BUILD / "rigrec", "--rig", loopback_rig(tmp_path), "--seconds", "1"]
    output = subprocess.check_output(
        [sys.executable, REPOSITORY / "scripts/compare_load.py", *common, "--", *ways],
        env=os.environ | {"PYTHONPATH": str(PATH)},
        cwd=tmp_path,
        timeout=TIMEOUT_S,
    )
    lossy, other, refused, watched = map(json.loads, output.splitlines())
    assert (lossy["sets"], lossy["complete_sets"], lossy["frames_as_sent"]) == (20, 16, 36)
    assert lossy["losses"] == {"packets_lost": 4}
    assert (lossy["status"], lossy["verify_status"], watched["status"]) == (3, 3, 0)
    assert (other["complete_sets"], other["frames_as_sent"]) == (20, 30)  # cam02 shows both in turn
    consumer = watched["consumer"]
    assert consumer["complete"] == consumer["sets"] == consumer["frames_as_expected"] > 0
    assert {"cores", "mosaic_fps"} <= watched.keys()
    assert refused["status"] == 2
