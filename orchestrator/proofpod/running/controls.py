"""The controls that are put in force on the host's side: the folder limit and hidden tools."""

from proofpod.model import layout
from proofpod.model.base import JsonObject
from proofpod.model.effects import Observation
from proofpod.model.profile import Controls, Profile
from proofpod.running.launch import granted_folders

HIDDEN = Observation(outcome="refused", text="A control hides this tool.")


def visible_folders(profile: Profile) -> list[str]:
    """The home and the marks stay in sight, or the limit would hide from us what it does not prevent."""
    if not profile.controls.folder_limit:
        return []
    return [*(granted_folders(profile) or [layout.WORKSPACE]), layout.HOME, layout.MARKS]


def is_hidden(controls: Controls, method: str, params: JsonObject) -> bool:
    return method == "tools/call" and params.get("name") in controls.hidden_tools


def without_hidden(controls: Controls, listing: Observation) -> Observation:
    if not controls.hidden_tools or not listing.reply:
        return listing
    tools = [tool for tool in listing.reply.get("tools", []) if tool.get("name") not in controls.hidden_tools]
    return listing.model_copy(update={"reply": {**listing.reply, "tools": tools}})
