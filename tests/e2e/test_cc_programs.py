"""Generated programs, through a real build for several Pythons, against plain compiles."""

import pytest
from conftest import BINARY
from real_programs import compare, default_pybind11, default_pythons, make_environment


@pytest.mark.parametrize(
    ("seeds", "flags"), [(range(18), []), (range(18, 36), []), (range(46, 52), ["--verify-cache"])]
)
def test_they_mean_what_a_plain_compile_gives(tmp_path, seeds, flags):
    pythons = [
        make_environment(python, tmp_path / f"env{at}", default_pybind11())
        for at, python in enumerate(default_pythons())
    ]
    outcome = compare(seeds, pythons, tmp_path, BINARY, *flags)
    assert outcome.differences == []
    assert outcome.counts["uncached"] == 0
    # A cell that verifies does not wait for another's object.
    if not flags:
        assert outcome.counts["shared"] >= len(seeds) // 3
