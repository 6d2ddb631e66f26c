"""`build --profile`, on the CUDA example."""

import json
from itertools import pairwise

from conftest import ROOT


def test_the_trace_has_steps_compilers_and_cmake_on_one_clock(build, tmp_path):
    flags = ["--python", "3.12", "--gpu-arch", "8.0,9.0", "--profile"]
    summary = build(*flags, project=ROOT / "examples/saxpy").stderr
    for text in ["Slowest files", "csrc/saxpy.cu", "sm_80", "sm_90", "Peak memory"]:
        assert text in summary

    events = json.loads((tmp_path / "wheelhouse/trace.json").read_text())["traceEvents"]
    named = {event["name"]: event for event in events if "name" in event}
    whole, part = named["compile"], named["examples/saxpy/csrc/saxpy.cu: cicc compute_90"]
    for event in (part, named["project"]):
        assert whole["ts"] < event["ts"] < whole["ts"] + whole["dur"]
    assert part["args"]["peak_memory"] > 1e6

    slices = sorted((e["tid"], e["ts"], e["dur"]) for e in events if e["ph"] == "X")
    for (track, start, length), (next_track, next_start, _) in pairwise(slices):
        assert track != next_track or start + length <= next_start
