"""What is made from the tables of commands and keys: the reference, the schema and completions."""

import json
import subprocess
import sys

import pytest
import tomllib
from conftest import ROOT
from dev_cache import conda_prefix, dev_cache, install

# Each prints what the shell offers for the line in $2, with the script in $1.
BASH = """source "$1"; read -ra COMP_WORDS <<<"$2"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_kernelwheel; printf '%s\\n' "${COMPREPLY[@]}"
"""
# zsh completes only at a terminal, so its two builtins for that are stand-ins.
ZSH = """compdef() { :; }; compadd() { shift; print -l -- ${(M)@:#$words[CURRENT]*}; }
source $1; words=(${=2}); CURRENT=$#words; _kernelwheel
"""
FISH = "source $argv[1]; complete -C $argv[2] | string split -f1 \\t"


@pytest.mark.parametrize(
    ("command", "file"), [("reference", "reference.md"), ("schema", "kernelwheel.schema.json")]
)
def test_the_generated_file_is_current(kernelwheel, command, file):
    current = kernelwheel(command).stdout == (ROOT / "docs" / file).read_text()
    assert current, f"run kernelwheel {command} > docs/{file}"


def test_the_schema_takes_the_examples_and_refuses_mistakes(kernelwheel, monkeypatch):
    folder = dev_cache() / "fastjsonschema"
    command = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target", folder]
    install("fastjsonschema", folder, *command, "fastjsonschema")
    monkeypatch.syspath_prepend(folder)
    import fastjsonschema

    validate = fastjsonschema.compile(json.loads(kernelwheel("schema").stdout), use_default=False)
    tools = [tomllib.loads(path.read_text()) for path in ROOT.glob("examples/*/pyproject.toml")]
    configs = [tool.get("tool", {}).get("kernelwheel", {}) for tool in tools]
    configs += [
        tomllib.loads(path.read_text()) for path in ROOT.glob("examples/*/kernelwheel.toml")
    ]
    assert any(configs)
    for config in [*configs, {"overrides": [{"select": "*-aarch64", "gpu-arch": ["9.0a"]}]}]:
        validate(config)
    for mistake in [
        {"pyhton": "3.12"},
        {"repair": "maybe"},
        {"environment": "A=1"},
        {"overrides": [{"skip": True}]},
        {"overrides": [{"select": "*", "python": "3.12"}]},
    ]:
        with pytest.raises(fastjsonschema.JsonSchemaValueException):
            validate(mistake)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions(kernelwheel, tmp_path, shell):
    script = tmp_path / "script"
    script.write_text(kernelwheel("completions", shell).stdout)
    program = shell if shell == "bash" else conda_prefix("shells", ["zsh", "fish"]) / "bin" / shell
    start = {"bash": ["-c", BASH, "-"], "zsh": ["-fc", ZSH, "-"], "fish": ["-Nc", FISH]}[shell]

    def offered(words):
        command = [program, *start, script, f"kernelwheel {words}"]
        return set(subprocess.check_output(command, text=True, cwd=tmp_path).split())

    assert offered("rel") == {"release"}
    assert offered("cache st") == {"stats"}
    assert offered("release dist --pypi") == {"--pypi", "--pypi-limit"}
    assert offered("select site --ins") == {"--installer"}
