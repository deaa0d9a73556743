"""The data that every other package exchanges. Nothing here starts a process or opens a socket."""
