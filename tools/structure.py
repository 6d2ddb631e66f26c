"""Checks what no compiler does: the layers, who reads variables, and type names used twice."""

import re
from pathlib import Path

# A folder may include only itself and the folders of earlier rows.
LAYERS = [
    ["base"],
    ["format"],
    ["model"],
    ["loader"],
    ["check", "toolchain", "compile"],
    ["container", "repair", "backend", "init"],
    ["matrix", "release"],
    ["cli"],
]
ROW_OF = {folder: row for row, folders in enumerate(LAYERS) for folder in folders}


def structure_faults(source: Path) -> list[str]:
    faults = []
    definitions: dict[str, Path] = {}
    for file in sorted([*source.rglob("*.h"), *source.rglob("*.cpp")]):
        name, text = file.relative_to(source), file.read_text()
        own = name.parts[0]
        for folder in re.findall(r'^#include "(\w+)/', text, re.MULTILINE):
            if folder != own and ROW_OF[folder] >= ROW_OF[own]:
                faults.append(f"{name}: {own} may not include {folder}")
        if own not in ("base", "cli") and re.search(
            r"\bown_variable\(|::inherited\(|Host::own\(", text
        ):
            faults.append(f"{name}: variables are read in cli, and passed in")
        # Two types of one name link without a word, and then share each other's methods.
        public = re.sub(r"^namespace \{.*?^\}  // namespace$", "", text, flags=re.M | re.S)
        scope = "::".join(re.findall(r"^namespace ([\w:]+) \{", public, re.M)[:1])
        for type_name in re.findall(r"^(?:struct|class|enum class) (\w+) [^;{\n]*\{", public, re.M):
            first = definitions.setdefault(f"{scope}::{type_name}", name)
            if first != name:
                faults.append(f"{name}: {type_name} is also defined in {first}")
    return faults
