import pytest

from proofpod.engine.exploring.own_stores import stores_made_on_first_use
from proofpod.model import layout
from proofpod.model.effects import FileEffect, Observation

STORE, HEADER = f"{layout.WORKSPACE}/a.db", "SQLite format 3\0"


def making(path, content, table):
    inside = {"calls": [{"kind": "sql", "text": f"CREATE TABLE {table} (n)", "file": "server.py", "line": 1}]}
    return Observation(outcome="ok", effects=[FileEffect(action="create", path=path, excerpt=content)], inside=inside)


@pytest.mark.parametrize(
    ("tables", "path", "content", "kept"),
    [
        ({"add": "notes", "list": "notes"}, STORE, HEADER, [STORE]),
        ({"export": "notes"}, STORE, HEADER, []),
        ({"add": "notes", "list": "tags"}, STORE, HEADER, []),
        ({"add": "notes", "list": "notes"}, STORE, "{}", []),
        ({"add": "notes", "list": "notes"}, f"{layout.OUTSIDE}/a.db", HEADER, []),
    ],
)
def test_only_a_database_that_several_tools_make_alike_in_the_workspace_stays(tables, path, content, kept):
    assert stores_made_on_first_use([(tool, making(path, content, table)) for tool, table in tables.items()]) == kept
