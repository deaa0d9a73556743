"""The static audit. It reads a subject and runs none of it. `auditing.audit_subject` is the way in."""
