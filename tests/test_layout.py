import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_no_folder_hides_the_rest_of_the_namespace():
    folders = [ROOT / name for name in SETTINGS["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
    assert all(folder.is_dir() for folder in folders)
    assert [folder for folder in folders if (folder / "__init__.py").exists()] == []


def test_the_lock_pins_every_dependency():
    rows = (ROOT / "scripts/requirements.txt").read_text().splitlines()[1:]
    assert all(re.fullmatch(r"[a-z0-9-]+==[\w.]+", row) for row in rows)
    pins = dict(row.split("==") for row in rows)
    project = SETTINGS["project"]
    for wanted in map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["dev"]]):
        pin = pins.get(canonicalize_name(wanted.name))
        assert pin and pin in wanted.specifier, f"{wanted}: run `python3 scripts/run.py lock`"
