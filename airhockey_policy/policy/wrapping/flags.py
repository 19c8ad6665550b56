"""What `airhockey wrap` can be told about a graph. Importable without `onnx`."""

from __future__ import annotations

from dataclasses import dataclass

from airhockey_policy.common.settings import setting


@dataclass(frozen=True)
class WrapOptions:
    observation: str = setting(
        "", "The input that takes the observation, if there is doubt; or several, as A,B,C"
    )
    action: str = setting("", "The output that is the action, if there is doubt")
    history: int = setting(1, "Frames in an observation", low=1, high=100)
    history_order: str = setting(
        "oldest_first", "Their order", choices=("oldest_first", "newest_first")
    )
    history_padding: str = setting(
        "zeros",
        "What precedes a shot: zeros as in VecFrameStack, or its first frame as in Gymnasium",
        choices=("zeros", "repeat"),
    )
    while_hidden: str = setting(
        "constant",
        "A hidden puck reads as the contract's hidden_puck, or as where it was",
        choices=("constant", "last_seen"),
    )
    clip: bool = setting(True, "Whether scaled values are clipped to between -1 and 1")
