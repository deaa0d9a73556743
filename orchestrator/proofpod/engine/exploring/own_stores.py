"""A server may make its database on first use. To remove that after each case would mean a new start each time."""

from collections import defaultdict

from proofpod.model import layout
from proofpod.model.effects import FileEffect, Observation

MAX_STORES = 8


def stores_made_on_first_use(calls: list[tuple[str, Observation]]) -> list[str]:
    """Given each tool's call with none before it. What one tool alone makes may be its result.

    Where the tools make different tables, one that came later would seem to change the store.
    """
    makers: defaultdict[str, dict[str, frozenset[str]]] = defaultdict(dict)
    for tool, seen in calls:
        tables = frozenset(sql for sql in seen.inside.statements if sql.lstrip().upper().startswith("CREATE"))
        for effect in seen.of(FileEffect):
            is_new = effect.action == "create" and effect.excerpt.startswith("SQLite format 3")
            if is_new and layout.is_under(effect.path, layout.WORKSPACE):
                makers[effect.path][tool] = tables
    shared = (path for path, tables in makers.items() if len(tables) > 1 and len(set(tables.values())) == 1)
    return sorted(shared)[:MAX_STORES]
