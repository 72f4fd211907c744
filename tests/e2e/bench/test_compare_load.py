import json
import os
import subprocess
import sys

from PIL import Image

from package import PATH
from program import BUILD, REPOSITORY, TIMEOUT_S
from rigs import loopback_rig


def test_each_way_is_recorded_watched_and_checked(tmp_path):
    (tmp_path / "frames").mkdir()
    for number, level in enumerate([0, 100, 200]):
        Image.new("L", (6, 4), level).save(tmp_path / "frames" / f"{number}.pgm")
        Image.new("RGB", (128, 96), (level,) * 3).save(tmp_path / f"{number}.png")
    checked = "--store raw --check --frame frames --emulate-set"
    ways = [f"{checked} cam02:lose_for_good=5", f"{checked} cam02:truth=off", "--x"]
    ways += ["--page --frame frames --consumer='--images rgb --expect 0.png 1.png 2.png'"]
    ways += ["--frame frames --consumer='--images rgb --expect 0.png 2.png 1.png'"]
    common = ["--program", BUILD / "rigrec", "--rig", loopback_rig(tmp_path), "--seconds", "1"]
    output = subprocess.check_output(
        [sys.executable, REPOSITORY / "scripts/compare_load.py", *common, "--", *ways],
        env=os.environ | {"PYTHONPATH": str(PATH)},
        cwd=tmp_path,
        timeout=TIMEOUT_S,
    )
    lossy, other, refused, watched, misled = map(json.loads, output.splitlines())
    assert (lossy["sets"], lossy["complete_sets"], lossy["frames_as_sent"]) == (20, 16, 36)
    assert lossy["losses"] == {"packets_lost": 4}
    assert (lossy["status"], lossy["verify_status"], watched["status"]) == (3, 3, 0)
    assert (other["complete_sets"], other["frames_as_sent"]) == (20, 20)
    consumer = watched["consumer"]
    assert consumer["complete"] == consumer["sets"] == consumer["frames_as_expected"] / 2 > 0
    assert misled["consumer"]["frames_as_expected"] < misled["consumer"]["sets"]
    assert {"cores", "mosaic_fps"} <= watched.keys()
    assert refused["status"] == 2
