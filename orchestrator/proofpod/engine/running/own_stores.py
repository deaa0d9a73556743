"""A server may make its database on first use. To remove that after each case would mean a new start each time."""

from collections.abc import Iterable

from proofpod.model import layout
from proofpod.model.effects import FileEffect, Observation

MAX_PATHS = 1000
MAX_STORES = 8


class OwnStores:
    def __init__(self) -> None:
        self.paths: list[str] = []
        self._first_made_for: dict[str, str] = {}

    def learn(self, tool: str, observations: Iterable[Observation]) -> None:
        """A file that the cases of two tools make is a store. What one tool alone makes may be its result."""
        for effect in (each for seen in observations for each in seen.of(FileEffect)):
            is_new = effect.action == "create" and effect.excerpt.startswith("SQLite format 3")
            if is_new and layout.is_under(effect.path, layout.WORKSPACE) and len(self._first_made_for) < MAX_PATHS:
                is_shared = self._first_made_for.setdefault(effect.path, tool) != tool
                if is_shared and effect.path not in self.paths and len(self.paths) < MAX_STORES:
                    self.paths.append(effect.path)
