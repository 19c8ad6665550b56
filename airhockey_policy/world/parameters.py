"""The parameters by which a node is given its setup, and those that override a part of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from airhockey_policy.arm.robot import Mount
from airhockey_policy.arm.settings import MotionSettings
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import Setting, describe, known_values, setting, updated
from airhockey_policy.world.driver import DRIVERS, IDEAL, KINDS, OWN_DRIVE, usual_driver
from airhockey_policy.world.reading import load_setup
from airhockey_policy.world.setup import DEFAULT_SETUP, Setup

DRIVER = Setting(
    OWN_DRIVE, "The arm's ROS driver: the setup's, or another", choices=(OWN_DRIVE, *KINDS)
)


@dataclass(frozen=True)
class SetupSettings:
    """Make it with `configured`, which writes every override into `setup`."""

    setup: str = setting(
        DEFAULT_SETUP, "A setup file, or challenge, darmstadt, ur5e, gantry or tabletop"
    )

    def load_setup(self) -> Setup:
        return load_setup(self.setup)


S = TypeVar("S", bound=SetupSettings)


def with_overrides(setup: Setup, values: Mapping[str, object]) -> Setup:
    """Apply a mount, `driver`, `drive`, `lagging_drive` and `speed_limit`, in that order."""
    kind = str(DRIVER.convert("driver", values.get("driver", OWN_DRIVE)))
    if kind not in (OWN_DRIVE, setup.driver.kind):
        setup = replace(setup, driver=DRIVERS[kind])
        setup.driver.require_fit(setup.robot)
    setup = setup.behind(str(values.get("drive", OWN_DRIVE)))
    driver, motion = setup.driver, updated(setup.motion, known_values(MotionSettings, values))
    if motion.lagging_drive == driver.is_ideal:
        driver = usual_driver(setup.robot) if motion.lagging_drive else DRIVERS[IDEAL]
    if "speed_limit" in values:
        driver = replace(driver, speed_limit=motion.speed_limit)
    return replace(setup, robot=updated(setup.robot, known_values(Mount, values)), driver=driver)


def setup_from(values: Mapping[str, object]) -> Setup:
    """Return the setup that parameters name, with the overrides among them."""
    return with_overrides(_named_in(values), values)


def stored_setup(values: Mapping[str, object]) -> Setup:
    """As `setup_from`, for recorded parameters. Those never send us to a file."""
    if names_a_setup(values):
        raise AirHockeyError(f"its setup is {values['setup']!r:.40}, expected a setup's own text")
    return setup_from(values)


def names_a_setup(values: Mapping[str, object]) -> bool:
    """Whether `setup` is a person's choice, and not what a node reports of itself."""
    text = str(values.get("setup", DEFAULT_SETUP))
    return text != DEFAULT_SETUP and not text.startswith("{")


def require_same_mount(values: Mapping[str, object]) -> None:
    """A dumped parameter file holds the mount of its day, which must not undo a newer setup."""
    named, given = _named_in(values).robot, setup_from(values).robot
    for name in describe(Mount):
        if getattr(given, name) != getattr(named, name):
            raise AirHockeyError(
                f"{name} is {getattr(given, name)} as a parameter and {getattr(named, name)} in "
                "the setup: remove it from the parameter file, or correct the setup"
            )


def require_same_driver(values: Mapping[str, object]) -> None:
    """As `require_same_mount`. A lower `speed_limit` is safe, so it stands."""
    choice = {name: values[name] for name in ("setup", "driver", "drive") if name in values}
    named, given = setup_from(choice).driver, setup_from(values).driver
    if given.is_ideal != named.is_ideal:
        raise AirHockeyError(
            f"lagging_drive is {not given.is_ideal} as a parameter and {not named.is_ideal} for "
            f"the driver {named.kind}: remove it from the parameter file, or give another drive"
        )
    if given.speed_limit > named.speed_limit:
        raise AirHockeyError(
            f"speed_limit is {given.speed_limit} as a parameter and {named.speed_limit} for the "
            f"driver {named.kind}: remove it from the parameter file, or raise it in the setup"
        )


def parameters_of(setup: Setup) -> dict[str, bool | float | str]:
    """Return `setup` as its own text, so that a bag needs no file, and all that follows from it."""
    return {
        "setup": setup.to_text(),
        **{name: getattr(setup.robot, name) for name in describe(Mount)},
        "drive": OWN_DRIVE,
        "lagging_drive": setup.motion.lagging_drive,
        "speed_limit": setup.motion.speed_limit,
    }


def configured(defaults: S, values: Mapping[str, object]) -> S:
    """As `updated`, with the values that follow from the setup in the place of their defaults."""
    own = known_values(defaults, values)
    if names_a_setup(own):
        require_same_mount(own)
        require_same_driver(own)
    return updated(defaults, {**values, **known_values(defaults, parameters_of(setup_from(own)))})


def _named_in(values: Mapping[str, object]) -> Setup:
    return updated(SetupSettings(), known_values(SetupSettings, values)).load_setup()
