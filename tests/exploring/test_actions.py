import pytest

from proofpod.exploring.actions import untested_actions
from proofpod.model.exploration import Endpoint, Slot
from proofpod.model.surface import Surface

PATH = Slot(name="path", role="file", template={}, value="notes.txt")


@pytest.mark.parametrize(
    ("name", "tested", "left"),
    [
        ("action", [], "write, move"),
        ("fileOperation", ["move"], "write"),
        ("op", ["write", "move"], ""),
        ("by", [], ""),
    ],
)
def test_actions_that_get_no_hostile_case_are_a_note(name, tested, left):
    choices = {"Choice": {"enum": ["read", "write", "move"]}}
    schema = {"properties": {name: {"$ref": "#/$defs/Choice"}}, "$defs": choices}
    slots = [PATH, *(PATH.model_copy(update={"action": {name: each}}) for each in tested)]
    tool = Endpoint(kind="tool", name="files", arguments={name: "read"}, slots=slots)
    notes = untested_actions(Surface(tools=[{"name": "files", "inputSchema": schema}]), [tool])
    assert [(note.tool, f": {left}." in note.message) for note in notes] == [("files", True)] * bool(left)
