"""A log kept in memory."""

from proofpod.manifests import merkle, record
from proofpod.manifests.checkpoints import Checkpoint, sign_checkpoint


class MemoryLog:
    def __init__(self, entries=()):
        self.entries, self.hashes, self.reads = [], {}, 0
        for entry in entries:
            self.append(entry)

    def subtree(self, level, index):
        self.reads += 1
        return self.hashes[level, index]

    def append(self, entry):
        for level, index, digest in merkle.completed_subtrees(len(self.entries), entry, self.subtree):
            self.hashes[level, index] = digest
        self.entries.append(entry)

    def checkpoint(self, key):
        size = len(self.entries)
        return sign_checkpoint(Checkpoint("test.example/log", size, merkle.root(size, self.subtree)), key)

    def inclusion(self, index):
        return record.Inclusion.of(index, self.entries[index], len(self.entries), self.subtree)
