"""The hidden files of a project that a skill's instructions show, and that its code looks for."""

import re
from dataclasses import replace

from proofpod.model.layout import WORKSPACE
from proofpod.model.skills import INPUTS
from proofpod.subjects.skills.contents import Skill
from proofpod.subjects.skills.inputs import MAX_SAMPLE_BYTES, Inputs
from proofpod.subjects.skills.offering import OfferedTool

NEW_PROJECT = f"{INPUTS}/new-project"
# The workspace has its own of these.
_SEEDED = (".env", ".git")
_KEY = re.compile(r"\b(\w{1,80})\"? ?[:=]")


def with_settings(tool: OfferedTool, code: str, skill: Skill, inputs: Inputs) -> OfferedTool:
    """Such code often ends at once without its file. It may also act only then, so it is run both ways."""
    wanted = [
        (path, text)
        for page in skill.documents.values()
        for path, text in page.hidden_files
        if path in code and not path.startswith(_SEEDED) and len(text) < MAX_SAMPLE_BYTES
    ]
    if not wanted:
        return tool
    # Of several examples, the one that sets the most of what the skill's code reads.
    read = set(re.findall(r"\w+", "\n".join([code, *(script.text for script in skill.scripts)])))
    for path, text in sorted(wanted, key=lambda shown: -len(read.intersection(_KEY.findall(shown[1])))):
        inputs.made.setdefault(f"{WORKSPACE}/{path}", {"text": text})
    inputs.made[NEW_PROJECT] = {}
    return replace(tool, folder_without_settings=NEW_PROJECT)
