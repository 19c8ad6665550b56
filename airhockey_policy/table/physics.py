"""How a table treats the puck."""

from __future__ import annotations

from dataclasses import dataclass, field

from airhockey_policy.common.settings import describe, setting

RIM_GLIDE = 0.844
# Friction takes this share of the speed at which a puck slides along a mallet's side.
MALLET_RUB = 1 / 3


@dataclass(frozen=True)
class Physics:
    """The defaults are the challenge's simulator. Restitutions are means over head-on bounces."""

    drag: float = setting(0.5, "Deceleration per unit of speed", unit="1/s", high=1.5)
    dry_drag: float = setting(0.0, "Constant deceleration on each axis", unit="m/s²", high=0.3)
    rim_restitution: float = setting(0.756, "Speed kept across a rim", low=0.5, high=0.98)
    mallet_restitution: float = setting(0.434, "Speed kept off the mallet", low=0.2, high=0.95)
    rim_glide: float = setting(RIM_GLIDE, "Speed kept along a rim", low=0.5, high=0.98)
    # In the Challenge's simulator a livelier rim also keeps more speed along itself. The studies
    # vary restitution in that way. A `Setup` clears this, so that its glide is what it says.
    coupled: bool = field(default=True, repr=False)

    @property
    def bank_factor(self) -> float:
        """What a bounce off a side rim does to the steepness of the path."""
        return self.rim_restitution / self.rim_glide

    def around(self, centre: Physics) -> Physics:
        """Return physics that differ from `centre` as these do from the defaults, within range."""
        values = {}
        for name, bounds in describe(self).items():
            value = getattr(self, name) + (getattr(centre, name) - bounds.default)
            values[name] = min(max(value, bounds.low), bounds.high)
        return Physics(**values, coupled=centre.coupled)
