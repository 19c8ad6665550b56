"""The parameters by which a node is given its setup."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from airhockey_policy.arm.placement import PlacedArm
from airhockey_policy.arm.robot import Mount
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import describe, known_values, setting, updated
from airhockey_policy.world.reading import load_setup
from airhockey_policy.world.setup import DEFAULT_SETUP, Setup


@dataclass(frozen=True, kw_only=True)
class SetupSettings:
    setup: str = setting(DEFAULT_SETUP, "A setup file, or challenge, darmstadt, ur5e or gantry")

    def load_setup(self) -> Setup:
        return load_setup(self.setup)


@dataclass(frozen=True)
class MountSettings(Mount, SetupSettings):
    """Make it with `configured`, so that a mount which is not given is the setup's."""

    def load_setup(self) -> Setup:
        return setup_from(vars(self))

    def kinematics(self) -> PlacedArm:
        return self.load_setup().kinematics


S = TypeVar("S", bound=SetupSettings)


def setup_from(values: Mapping[str, object]) -> Setup:
    """Return the setup that a node's parameters name, with any mount among them in its place."""
    setup = load_setup(updated(SetupSettings(), known_values(SetupSettings, values)).setup)
    return replace(setup, robot=updated(setup.robot, known_values(Mount, values)))


def stored_setup(values: Mapping[str, object]) -> Setup:
    """As `setup_from`, for recorded parameters. Those never send us to a file."""
    text = str(values.get("setup", DEFAULT_SETUP))
    if text != DEFAULT_SETUP and not text.startswith("{"):
        raise AirHockeyError(f"its setup is {text!r:.40}, expected a setup's own text")
    return setup_from(values)


def configured(defaults: S, values: Mapping[str, object]) -> S:
    """As `updated`. `setup` becomes the setup's own text, so that a bag of it needs no file."""
    setup = setup_from(values)
    mount = known_values(defaults, {name: getattr(setup.robot, name) for name in describe(Mount)})
    return updated(defaults, {**values, **mount, "setup": setup.to_text()})
