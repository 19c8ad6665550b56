"""The papers' kinds of model, importable without torch."""

from typing import Literal, NamedTuple

FAMILIES = ("feedforward", "stack10", "k0", "k1", "k2", "k4", "gru64")

Sight = Literal["frame", "stack", "history", "truth"]


class Method(NamedTuple):
    """The sight of F and the actor, and that of B."""

    control: Sight
    goal: Sight


FB_METHODS = {
    "fbm": Method("history", "history"),
    "fb": Method("frame", "frame"),
    "stack": Method("stack", "stack"),
    "oracle": Method("truth", "truth"),
    "fb_state": Method("frame", "truth"),
    "fb_task": Method("truth", "frame"),
}
