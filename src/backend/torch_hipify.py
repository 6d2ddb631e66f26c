"""Translates CUDA files in place with torch's hipify. Arguments: torch's folder, then the files.

Each file lies alone in a folder. So hipify finds none of the project's headers, and leaves their
names as they are.
"""

import sys

sys.path[:] = [entry for entry in sys.path if entry]


def main(torch: str, *files: str) -> None:
    import importlib
    import types
    from pathlib import Path

    # Importing torch itself would take seconds, and needs the GPU's libraries.
    package = types.ModuleType("hipify")
    package.__path__ = [f"{torch}/utils/hipify"]
    sys.modules["hipify"] = package
    hipify = importlib.import_module("hipify.hipify_python")

    for file in map(Path, files):
        # hipify reads only UTF-8. Through Latin-1, any bytes come back as they were.
        file.write_text(file.read_bytes().decode("latin-1"), encoding="utf-8")
        results = hipify.hipify(
            project_directory=str(file.parent),
            output_directory=str(file.parent),
            includes=[],
            extra_files=[str(file)],
            show_progress=False,
            is_pytorch_extension=True,
            hipify_extra_files_only=True,
        )
        text = Path(results[str(file)].hipified_path or file).read_text(encoding="utf-8")
        # Without its mark, lines keep their numbers.
        file.write_bytes(text.removeprefix(hipify.HIPIFY_C_BREADCRUMB).encode("latin-1"))


main(*sys.argv[1:])
