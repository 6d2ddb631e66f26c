"""What the backend packs, when it compiles again, and how it refuses a wrong config."""

import os
import subprocess
import tarfile

import pytest
from backend_lab import commit_all, own_project, run_hook
from packaging.metadata import Metadata
from tiny_project import make_venv, snapshot, write

METADATA = """
dynamic = ["version"]
description = "Tiny kernels"
readme = "README.md"
license = "MIT"
requires-python = ">=3.10"
authors = [{ name = "Ng, A.", email = "a@example.org" }, { name = "Bo" }]
keywords = ["gpu", "kernel"]
classifiers = ["Environment :: GPU"]
urls = { Source = "https://example.org/tiny" }
dependencies = ["numpy>=2"]
optional-dependencies.Dev_Tools = ["ruff; os_name == 'posix' or os_name == 'nt'"]
scripts = { tiny-answer = "tiny:main" }
entry-points."tiny.plugins" = { one = "tiny:answer" }
"""


def packed(built):
    return {name for name in built.members if ".dist-info" not in name and ".so" not in name}


def answer_of(built, tmp_path):
    site = tmp_path / "site"
    subprocess.run(["unzip", "-qo", built.wheel, "-d", site], check=True)
    command = [make_venv(tmp_path / "env"), "-c", "import tiny; print(tiny.answer())"]
    return int(subprocess.check_output(command, cwd=site))


def test_metadata_as_packaging_reads_it(kernelwheel, project):
    files = {"README.md": "# Tiny\nVersion: 9\n", "LICENSE": "terms"}
    files["tiny/about.py"] = '"""About."""\n__version__: str = "2.0rc1"\n'
    own_project(project, tool='version-file = "tiny/about.py"', metadata=METADATA, files=files)
    built = run_hook(kernelwheel, project)
    info = "tiny-2.0rc1.dist-info"
    found = Metadata.from_email(built.members[f"{info}/METADATA"], validate=True)
    assert (str(found.version), found.description) == ("2.0rc1", files["README.md"])
    assert (found.author, found.author_email) == ("Bo", '"Ng, A." <a@example.org>')
    assert (found.license_expression, found.license_files) == ("MIT", ["LICENSE"])
    assert found.project_urls == {"Source": "https://example.org/tiny"}
    numpy, ruff = found.requires_dist
    assert str(numpy) == "numpy>=2"
    assert ruff.marker.evaluate({"extra": "dev-tools"})
    assert not ruff.marker.evaluate({"extra": ""})
    assert built.members[f"{info}/licenses/LICENSE"] == b"terms"
    assert built.members[f"{info}/entry_points.txt"].decode() == (
        "[console_scripts]\ntiny-answer = tiny:main\n\n[tiny.plugins]\none = tiny:answer\n\n"
    )
    kernelwheel("check", built.wheel)


@pytest.mark.parametrize("root", ["", "src/"])
def test_packages_and_their_data(kernelwheel, project, root):
    wanted = ["tiny/__init__.py", "tiny/space/a.py", "tiny/py.typed", "other/__init__.py"]
    wanted += ["tiny/conf/.hidden", "tiny/conf/.d/a,b.yaml", "tiny/x/y/t.json", "plain/.keep"]
    unwanted = ["tiny/notes.txt", "tiny/conf/old.cpython-39-x86_64-linux-gnu.so", "tiny/secret.py"]
    unwanted += ["tiny/conf/__pycache__/a.pyc", "tests/__init__.py", "setup.py"]
    tool = (
        f'package-data = ["{root}tiny/conf/*", "{root}tiny/**/*.json", "{root}plain"]\n'
        'package-exclude = ["**/secret.py"]'
    )
    files = {"tiny/__init__.py": None, **{root + name: "" for name in wanted + unwanted}}
    assert packed(run_hook(kernelwheel, own_project(project, tool=tool, files=files))) == set(
        wanted
    )


def test_the_sha_is_optional_and_never_another_checkouts(kernelwheel, project, tmp_path):
    def version(**env):
        return run_hook(kernelwheel, project, hook="metadata", env=env).stdout.strip()

    write(tmp_path, {"outer": ""})
    commit_all(tmp_path)
    own_project(project, tool="git-sha = true", metadata='version = "1.0+das"')
    assert version() == "tiny-1.0+das.dist-info"
    sha = commit_all(project)
    assert version() == f"tiny-1.0+das.git{sha}.dist-info"
    assert version(BUILD_WITHOUT_SHA="1") == "tiny-1.0+das.dist-info"


def test_an_sdist_without_git_holds_what_any_vendor_needs(kernelwheel, project, tmp_path):
    files = {"csrc/a.cu": '#include "../shared/a.h"', "shared/a.h": "", "shared/b.h": ""}
    files |= {"amd/a.hip": "", "tests/t.py": "", "junk": ""}
    when = 'when = [{ vendor = "hip", sources = "amd" }]'
    own_project(project, when, tool='sdist-include = ["tests"]', files=files)
    name = run_hook(kernelwheel, project, hook="sdist").stdout.strip()
    with tarfile.open(tmp_path / "dist" / name) as archive:
        names = {name.split("/", 1)[1] for name in archive.getnames()}
    assert names & set(files) == {"csrc/a.cu", "shared/a.h", "amd/a.hip", "tests/t.py"}


def test_only_what_changed_is_compiled_again(kernelwheel, tmp_path):
    files = {"csrc/answer.c": '#include "sub/n.h"\nint answer(void) { return N; }\n'}
    files["csrc/include/sub/n.h"] = "#define N 1\n"
    project = own_project(tmp_path / "a $b: é" / "project", "limited-api = true", files=files)
    before = snapshot(project)
    first = run_hook(kernelwheel, project)
    assert first.compiled() == ["csrc/answer.c", "csrc/module.c"]
    again = run_hook(kernelwheel, project)
    assert "no work to do" in again.log
    assert again.members == first.members
    assert snapshot(project) == before

    header = write(project, {"csrc/include/sub/n.h": "#define N 2\n"}) / "csrc/include/sub/n.h"
    assert run_hook(kernelwheel, project).compiled() == ["csrc/answer.c"]
    # As unpacking an archive over the project leaves it.
    header.write_text("#define N 3\n")
    os.utime(header, (1e9, 1e9))
    assert answer_of(run_hook(kernelwheel, project), tmp_path) == 3
    write(project, {"csrc/sub/n.h": "#define N 4\n"})
    assert answer_of(run_hook(kernelwheel, project), tmp_path) == 4


def test_flags_reach_their_own_step(kernelwheel, project):
    extension = """
        defines = ['NAME="a b"']
        libraries = ["m"]
        flags = { c = "-O1 -include stddef.h", cxx = ["-std=c++20"], link = ["-Wl,-z,now"] }
    """
    own_project(project, extension, files={"csrc/more.cc": ""})
    built = run_hook(kernelwheel, project, env={"CXXFLAGS": "-g", "LDFLAGS": "-Wl,-z,nodelete"})
    c, cxx = built.command("answer.c"), built.command("more.cc")
    assert c[:2] == ["cc", '-DNAME="a b"']
    assert c[3:8] == ["-fPIC", "-DNDEBUG", "-O1", "-include", "stddef.h"]
    assert cxx[3:9] == ["-O2", "-fPIC", "-DNDEBUG", "-std=c++20", "-g", "-MD"]
    assert not any(word.startswith(("-Wl", "-l")) for word in c + cxx)
    assert "NOW NODELETE" in built.dynamic_section()


def test_a_build_folder_is_never_somebody_elses(kernelwheel, project):
    own_project(project)
    assert "holds other files" in run_hook(kernelwheel, project, "build-dir=csrc", status=2).stderr
    assert run_hook(kernelwheel, project, "build-dir=out").folder == project / "out"
    assert "mean `toolkit`" in run_hook(kernelwheel, project, "tolkit=cpu", status=2).stderr


def test_a_compile_error_is_shown_and_leaves_no_wheel(kernelwheel, project, tmp_path):
    own_project(project, files={"csrc/answer.c": "int answer(void) { return nothing; }"})
    assert "answer.c:1:27: error" in run_hook(kernelwheel, project, status=1).stderr
    assert not list(tmp_path.glob("dist/*"))


def test_among_many_header_folders_a_source_gets_those_that_it_needs(
    kernelwheel, project, tmp_path
):
    files = {f"csrc/op{n:02}/op{n}.h": f"#define OP{n} {n}\n" for n in range(50)}
    files |= {f"csrc/op{n:02}/twin.h": f"#define TWIN {n}\n" for n in (3, 4)}
    files["csrc/op07/op7.h"] = "#include <op30.h>\n#define OP7 7\n"
    files["csrc/answer.c"] = """
        #include "op7.h"
        #include "twin.h"
        #if __has_include(<op2.h>)
        int answer(void) { return OP7 + OP30 + TWIN + OP1 + 1; }
        #endif
    """
    files["csrc/computed.c"] = "#define NAME(n) <op##n.h>\n#include NAME(9)\n"
    own_project(project, 'flags.c = ["-include", "op1.h"]', files=files)
    built = run_hook(kernelwheel, project, python="python3.12")
    assert answer_of(built, tmp_path) == 42
    folders = [word[-2:] for word in built.command("answer.c") if "csrc/op" in word]
    assert folders == ["01", "02", "03", "04", "07", "30"]


def test_a_link_of_more_objects_than_a_command_holds(kernelwheel, project, tmp_path):
    folder = "/".join(["csrc", *["it's long " * 24 + "x"] * 8])
    own_project(project, files={f"{folder}/k{n}.c": f"int k{n};" for n in range(70)})
    built = run_hook(kernelwheel, project, python="python3.12")
    assert answer_of(built, tmp_path) == 42
    (project / folder / "k69.c").unlink()
    [library] = run_hook(kernelwheel, project, python="python3.12").folder.glob("lib/tiny/*.so")
    symbols = subprocess.check_output(["readelf", "-sW", library], text=True)
    assert " k68" in symbols and " k69" not in symbols


def test_a_file_that_a_macro_only_names_is_no_source(kernelwheel, project, tmp_path):
    (tmp_path / "weights.bin").touch()
    answer = '#define WEIGHTS "../../weights.bin"\nint answer(void) { return 42; }\n'
    own_project(project, files={"csrc/answer.c": answer})
    name = run_hook(kernelwheel, project, hook="sdist").stdout.strip()
    with tarfile.open(tmp_path / "dist" / name) as archive:
        names = [name.split("/")[-1] for name in archive.getnames()]
    assert "answer.c" in names
    assert "weights.bin" not in names
