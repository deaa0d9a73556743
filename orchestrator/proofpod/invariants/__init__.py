"""The invariants. Each module here that defines `INVARIANT` is one; adding it takes no edit elsewhere."""

import importlib
import pkgutil
from functools import cache

from proofpod.invariants.base import Invariant
from proofpod.model.profile import Transport
from proofpod.model.result import Tier


@cache
def invariants_of(tier: Tier, transport: Transport = "stdio") -> list[Invariant]:
    found = pkgutil.iter_modules(__path__, f"{__name__}.")
    modules = (importlib.import_module(each.name) for each in found if not each.ispkg)
    everything: list[Invariant] = [module.INVARIANT for module in modules if hasattr(module, "INVARIANT")]
    if transport != "stdio":
        from proofpod.invariants.over_http import http_invariants

        everything += http_invariants()
    chosen = [invariant for invariant in everything if tier == "standard" or invariant.tier == "sprint"]
    return sorted(chosen, key=lambda invariant: (invariant.tier == "standard", invariant.id))
