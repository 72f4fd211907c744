"""Takes of compressed frames, staged without cameras and read back by other people's code."""

import takes
from takes import Camera

CAMERAS = [
    Camera("left", width=200, height=120, grainy=True),
    Camera("odd", "BayerGB8", 102, 51, grainy=True),
    Camera("mono", "Mono8", 101, 33, grainy=True),
    Camera("rgb", "RGB8", 64, 48, grainy=True),
]


def test_stock_readers_and_libjpeg_give_back_every_pixel(rigrec, tmp_path):
    take = takes.stage(tmp_path / "take", CAMERAS, store="lossless")
    takes.assert_frames(take, CAMERAS, range(10))
    for camera in CAMERAS:
        frames = takes.read_frames(take, camera.name)
        assert [number for number in frames if not frames[number].compressed] == [3, 7]
    assert rigrec.json("verify", take, "--deep")["checked_frames"] == 40
    assert rigrec.json("recover", take)["mended"] == []
