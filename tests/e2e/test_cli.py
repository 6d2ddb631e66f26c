import subprocess

from conftest import BINARY


def test_the_binary_is_static():
    headers = subprocess.check_output(["readelf", "-ldW", BINARY], text=True)
    assert "LOAD" in headers
    assert "INTERP" not in headers
    assert "NEEDED" not in headers


def test_version_goes_to_stdout(kernelwheel):
    assert kernelwheel("--version").stdout.startswith("kernelwheel 0.")


def test_no_command_is_wrong_usage(kernelwheel):
    assert "needs a command" in kernelwheel(status=2).stderr


def test_the_backends_own_command_is_not_offered(kernelwheel):
    words = kernelwheel("--help").stdout.split()
    assert ("build" in words, "backend" in words) == (True, False)


def test_an_empty_value_does_not_take_the_next_word(kernelwheel, tmp_path):
    (tmp_path / "setup.py").touch()
    plan = kernelwheel("plan", "--test-import=", "--toolkit=cpu", "--python=3.12").stdout
    assert "cp312-cpu-" in plan
