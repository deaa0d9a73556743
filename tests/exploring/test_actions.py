import pytest

from proofpod.exploring.actions import untested_actions
from proofpod.model.exploration import Endpoint, Slot
from proofpod.model.surface import Surface

PATH = Slot(name="path", role="file", template={}, value="notes.txt")


@pytest.mark.parametrize(("name", "noted"), [("action", 1), ("fileOperation", 1), ("sort_by", 0)])
def test_actions_that_get_no_hostile_case_are_a_note(name, noted):
    schema = {"properties": {name: {"$ref": "#/$defs/Choice"}}, "$defs": {"Choice": {"enum": ["read", "write"]}}}
    tool = Endpoint(kind="tool", name="files", arguments={name: "read"}, slots=[PATH])
    notes = untested_actions(Surface(tools=[{"name": "files", "inputSchema": schema}]), [tool])
    assert [(note.tool, "only read" in note.message) for note in notes] == [("files", True)] * noted
