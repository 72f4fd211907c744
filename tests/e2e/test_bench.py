"""`rigrec bench` accounts for every figure. How large they are is no matter for a test."""

import pytest

SMALL = ["--width", 101, "--height", 50]


def test_without_a_gpu_only_plain_c_is_measured(rigrec):
    rigrec.env["CUDA_VISIBLE_DEVICES"] = ""
    report = rigrec.json("bench", "debayer", *SMALL)
    figures = report.pop("figures")
    assert report == {"benchmark": "debayer", "frames": 20, "width": 101, "height": 50, "gpu": None}
    assert figures.pop("plain_c")["value"] > 0
    assert {"ceiling", "cuda", "cuda_per_frame", "npp"} <= figures.keys()
    assert all(figure["value"] is None and figure["not_measured"] for figure in figures.values())
    assert rigrec("bench", "debayer", *SMALL).stdout.count("not measured: ") == len(figures)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("colour", "no benchmark 'colour'; use debayer"), ("debayer --width 3", "--width is 3")],
)
def test_bad_usage_is_named(rigrec, arguments, cause):
    assert cause in rigrec("bench", *arguments.split(), status=2).stderr
