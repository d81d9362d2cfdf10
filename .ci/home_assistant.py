"""Print the requirements of the parts of Home Assistant that the tests load. Run it with its Python."""

import json
from pathlib import Path

import homeassistant
from homeassistant import bootstrap
from homeassistant.const import Platform

COMPONENTS = Path(homeassistant.__file__).parent / "components"

if __name__ == "__main__":
    waiting, seen = ["mqtt", "stream", "recorder", *bootstrap.DEFAULT_INTEGRATIONS, *Platform], set()
    print("-c", COMPONENTS.parent / "package_constraints.txt")
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            manifest = json.loads((COMPONENTS / name / "manifest.json").read_text())
            waiting += manifest.get("dependencies", [])
            print(*manifest.get("requirements", []), sep="\n")
