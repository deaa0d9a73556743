"""A result as people and other tools read it. All that a subject wrote is shown as text."""
