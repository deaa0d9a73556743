"""Subjects that listen on a port: finding their endpoint, the two HTTP transports, and their tokens."""
