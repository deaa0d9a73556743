"""The settings file that a tool misses in its project."""

import pytest

from proofpod.engine.exploring.inference import Guess
from proofpod.engine.exploring.project_settings import with_missing_settings
from proofpod.model.profile import Launch
from tests.support.trees import write_tree

CODE = {
    "node_modules/other/index.js": 'read("other.config.json")',
    "node_modules/tidy/load.js": 'names = ["tidy.config.mjs"]; fail("Could not find config file.")',
}


@pytest.mark.parametrize(
    ("refusal", "files"),
    [
        ("Could not find config file.", {"{workspace}/tidy.config.mjs": "export default {};\n"}),
        ("No configuration file: create .tidyrc.json first.", {"{workspace}/.tidyrc.json": "{}\n"}),
        ("Config file not found: /etc/tidy/config.json", {}),
        ("Could not find notes.txt.", {}),
    ],
)
def test_the_name_comes_from_the_refusal_or_from_the_code_that_gives_it(tmp_path, refusal, files):
    tree = write_tree(tmp_path, CODE)
    guess = with_missing_settings(Guess(Launch(command="tidy")), [refusal], tree)
    assert (guess.launch.files, len(guess.inferred)) == (files, len(files))
    assert with_missing_settings(guess, [refusal], tree) == guess
