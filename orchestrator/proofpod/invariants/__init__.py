"""The invariants. Each module here that defines `INVARIANT` is one; adding it takes no edit elsewhere."""

import importlib
import pkgutil
from functools import cache

from proofpod.invariants.base import Invariant
from proofpod.model.result import Tier


@cache
def invariants_of(tier: Tier) -> list[Invariant]:
    modules = (importlib.import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}."))
    everything: list[Invariant] = [module.INVARIANT for module in modules if hasattr(module, "INVARIANT")]
    chosen = [invariant for invariant in everything if tier == "standard" or invariant.tier == "sprint"]
    return sorted(chosen, key=lambda invariant: (invariant.tier == "standard", invariant.id))
