import pytest

from proofpod.engine.running.own_stores import OwnStores
from proofpod.model import layout
from proofpod.model.effects import FileEffect, Observation

STORE = f"{layout.WORKSPACE}/a.db"


@pytest.mark.parametrize(
    ("tools", "path", "content", "kept"),
    [
        (["add", "list"], STORE, "SQLite format 3\0", [STORE]),
        (["export", "export"], STORE, "SQLite format 3\0", []),
        (["add", "list"], STORE, "{}", []),
        (["add", "list"], f"{layout.OUTSIDE}/a.db", "SQLite format 3\0", []),
    ],
)
def test_only_a_database_that_two_tools_make_in_the_workspace_stays(tools, path, content, kept):
    stores = OwnStores()
    for tool in tools:
        stores.learn(
            tool, [Observation(outcome="ok", effects=[FileEffect(action="create", path=path, excerpt=content)])]
        )
    assert stores.paths == kept
