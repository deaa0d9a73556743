"""The optional prompt-injection probe: a model meets the subject's words, and a canary stays put or moves."""
