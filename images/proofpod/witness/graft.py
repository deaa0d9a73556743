"""Shows an image's files at their own paths, by links from this container's root. It needs the standard library alone.

It runs once, as root, before any subject does. Nothing that the launcher relies on is replaced.
"""

import os
import shutil
import sys

# The pod's own. Of these, `etc` and `opt` take the image's entries beside their own.
KEPT = {"data", "dev", "etc", "opt", "proc", "root", "run", "sys", "tmp"}
# The loader would put the libraries named here into root's programs too.
NEVER = {"ld.so.preload"}


def graft(image: str) -> None:
    for name in set(os.listdir(image)) - KEPT:
        if os.path.isdir(f"/{name}") and not os.path.islink(f"/{name}"):
            shutil.rmtree(f"/{name}")
        elif os.path.lexists(f"/{name}"):
            os.unlink(f"/{name}")
        os.symlink(f"{image}/{name}", f"/{name}")
    for folder in ("etc", "opt"):
        if os.path.isdir(f"{image}/{folder}") and not os.path.islink(f"{image}/{folder}"):
            for name in set(os.listdir(f"{image}/{folder}")) - set(os.listdir(f"/{folder}")) - NEVER:
                os.symlink(f"{image}/{folder}/{name}", f"/{folder}/{name}")


if __name__ == "__main__":
    graft(sys.argv[1])
