"""Follows values through the syntax trees of Python, JavaScript, TypeScript, Go and shell."""
