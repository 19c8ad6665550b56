"""Which of a bag's topics plays which role, and how the recorded system was set up."""

from __future__ import annotations

import posixpath
import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from airhockey_policy import topics
from airhockey_policy.arm.joint_states import parse_names
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.settings import known_values, updated
from airhockey_policy.recording import messages
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.bag_reader import Bag, Entry
from airhockey_policy.recording.timeline import JOINTS, SETTINGS_TOPICS
from airhockey_policy.tracking.poses import BODIES
from airhockey_policy.world import Setup, load_setup
from airhockey_policy.world.driver import DRIVES, IDEAL
from airhockey_policy.world.parameters import stored_setup

S = TypeVar("S")
SENSOR = "sensor"
CAMERA_INFO = "camera_info"
# A role is one of the three names above, or the name of our own topic.
_KINDS = {
    JOINTS: [messages.JOINT_STATE],
    SENSOR: [messages.POSE, messages.POINT, *messages.IMAGES],
    CAMERA_INFO: [messages.CAMERA_INFO],
    topics.PUCK: [messages.POSE_ARRAY],
    topics.CLEAN_PUCK: [messages.POSE_ARRAY],
    topics.TARGET: [messages.POINT],
    topics.STEPS: [messages.ARRAY],
    topics.ATTACK_STEPS: [messages.ARRAY],
    topics.OPPONENT: [messages.POINT],
    **{name: [messages.STRING] for name in (topics.ATTACKER, topics.ACTIVITY)},
    topics.DIAGNOSTICS: [messages.DIAGNOSTIC_ARRAY],
    **{name: [messages.STRING] for name in (topics.MODEL, topics.REFEREE, topics.MALLET_STATE)},
    **{name: [messages.STRING] for name in (topics.CALIBRATION, *SETTINGS_TOPICS)},
}
_OPTIONS = {
    SENSOR: "sensor_topic",
    topics.PUCK: "puck_topic",
    topics.TARGET: "target_topic",
    JOINTS: "joint_states_topic",
}
_SIMULATED_COMMANDS = "joint_trajectory"
# The latched topics, if they were recorded at all, come within so many ticks of the start.
_OPENING_TICKS = 500


def holds_bodies(kind: str) -> bool:
    """Whether a message of this type is read by a `BodyReader`."""
    return posixpath.basename(kind) in BODIES


def _type_names(role: str) -> str:
    return " or ".join(
        [*map(posixpath.basename, _KINDS[role]), *(BODIES if role == SENSOR else ())]
    )


class Roles:
    """`topics` maps each role that the bag fills to its topic."""

    def __init__(self, path: Path, options: TopicOptions, files: list[Path] | None = None) -> None:
        self.bag, self.options = Bag(path, files), options
        self.namespace = self._find_namespace()
        self.topics: dict[str, str] = {}
        for role, kinds in _KINDS.items():
            if self.bag.topics.get(name := posixpath.join(self.namespace, role)) in kinds:
                self.topics[role] = name
        self._opening: dict[str, str] = {}
        latched = {topics.CALIBRATION, *SETTINGS_TOPICS} & set(self.topics)
        for role, _, message in islice(self.messages({*latched, topics.PUCK}), _OPENING_TICKS):
            if role in latched:
                self._opening.setdefault(role, message.data)
        self.setup = load_setup(options.setup) if options.setup else self._own_setup()
        usual = {
            SENSOR: self._recorded("tracker").get("puck_topic", topics.RAW_PUCK),
            JOINTS: self._recorded("policy").get("joint_states_topic", JOINTS),
        }
        for role in (*_OPTIONS, CAMERA_INFO):
            self._choose(role, posixpath.join(self.namespace, str(usual.get(role, role))))

    @property
    def calibration(self) -> str:
        """The text of the calibration that the tracker used, or an empty string."""
        return self._opening.get(topics.CALIBRATION, "")

    @property
    def lockstep(self) -> bool:
        """Whether the run was in lockstep, where stamps are simulated."""
        return self._recorded("policy").get("lockstep") is True

    @property
    def has_system(self) -> bool:
        """Whether it is one of our own bags."""
        return bool(self._recorded(self._witness))

    @property
    def has_simulated_arm(self) -> bool:
        return self._recorded("simulator").get("arm") == "sim"

    @property
    def driver_kind(self) -> str:
        """That behind which the arm ran. Early bags have it in the simulator's settings only."""
        ideal = self._recorded("simulator").get("drive") == IDEAL
        return IDEAL if ideal else (self.recorded_setup or self.setup).driver.kind

    @property
    def has_stand_in_driver(self) -> bool:
        """Whether the driver of `setup` is one that a simulation put in the place of the lab's."""
        driver = self.setup.driver
        stand_in = driver.is_ideal or (self.has_simulated_arm and driver in DRIVES.values())
        return stand_in and not self.options.setup

    @property
    def recorded_setup(self) -> Setup | None:
        """None for a bag that names no setup: an early one, or another recorder's."""
        return self._own_setup() if "setup" in self._recorded(self._witness) else None

    @property
    def _witness(self) -> str:
        return "policy" if self._recorded("policy") else "tracker"

    def _own_setup(self) -> Setup:
        with self.blaming(topics.settings_topic(self._witness)):
            return stored_setup(self._recorded(self._witness))

    def clock_shift(self, transits: Sequence[int]) -> int:
        """Return what takes a topic's stamps to when its messages usually arrive, in ns.

        `transits` are from each stamp to the arrival. In lockstep, stamps are the only true time.
        """
        return 0 if self.lockstep or not transits else statistics.median_low(transits)

    def settings(self, node: str, defaults: S) -> S:
        """Return `defaults` with the values that the node had at the start of the bag."""
        with self.blaming(topics.settings_topic(node)):
            return updated(defaults, known_values(defaults, self._recorded(node)))

    def first_settings(self) -> dict[str, dict[str, Any]]:
        """Return all that each node was set to at the start of the bag."""
        nodes = map(posixpath.dirname, SETTINGS_TOPICS)
        return {node: values for node in nodes if (values := self._recorded(node))}

    def commands(self) -> Iterator[tuple[Entry, Any]]:
        """Yield what the mallet node sent to the controller, where the recorder has put it."""
        names = topics.RECORDED_COMMANDS, _SIMULATED_COMMANDS
        wanted = {posixpath.join(self.namespace, name) for name in names}
        kinds = messages.TRAJECTORY, messages.ARRAY
        found = [name for name in wanted if self.bag.topics.get(name) in kinds]
        return (
            (entry, self.bag.decode(entry)) for entry in (self.bag.entries(found) if found else ())
        )

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self.topics:
                raise self.lack(role)

    def lack(self, role: str) -> AirHockeyError:
        held = ", ".join(
            f"{name} ({kind.split('/')[-1]})" for name, kind in self.bag.topics.items()
        )
        return AirHockeyError(
            f"{self.bag.path} lacks {role} ({_type_names(role)}), or has several: give the option "
            f"{_OPTIONS.get(role, 'namespace')}. It holds {held:.600}"
        )

    def joint_names(self) -> list[str]:
        chain = self.setup.robot.chain
        if given := self.options.joint_names or self._recorded("policy").get("joint_names"):
            return parse_names(str(given), len(chain))
        names = sorted(next((m.name for _, _, m in self.messages([JOINTS])), []))
        if set(chain.names) <= set(names):
            return chain.names
        numbered = [n for n in names if n[-1:].isdigit()]
        if [n[-1] for n in numbered] != [str(number + 1) for number in range(len(chain))]:
            raise AirHockeyError(
                f"{self.bag.path} has the joints {', '.join(names):.300}: say which "
                f"{len(chain)} are the arm's with the option joint_names, or give its setup"
            )
        return numbered

    def messages(self, roles: Iterable[str]) -> Iterator[tuple[str, Entry, Any]]:
        role_of = {self.topics[role]: role for role in roles if role in self.topics}
        for entry in self.bag.entries(role_of) if role_of else ():
            yield role_of[entry.topic], entry, self.bag.decode(entry)

    def _recorded(self, node: str) -> dict[str, Any]:
        text = self._opening.get(topics.settings_topic(node))
        with self.blaming(topics.settings_topic(node)):
            return topics.decode(text) if text else {}

    def _find_namespace(self) -> str:
        if self.options.namespace:
            return "/" + self.options.namespace.strip("/")
        ours = (f"/{topics.PUCK}", f"/{topics.STEPS}", f"/{topics.TARGET}")
        found = {
            name.removesuffix(end) or "/"
            for name, kind in self.bag.topics.items()
            for end in ours
            if name.endswith(end) and kind in _KINDS[end[1:]]
        }
        if len(found) > 1:
            raise AirHockeyError(
                f"{self.bag.path} holds the systems {', '.join(sorted(found))}: choose one with "
                "the option namespace"
            )
        return found.pop() if found else "/airhockey"

    def _choose(self, role: str, usual: str) -> None:
        """Take the topic that was asked for, or the usual one, or the only one of its type."""
        ours = (f"/{topics.TARGET}", f"/{topics.CLEAN_PUCK}", f"/{topics.OPPONENT}")
        fitting = [name for name, kind in self.bag.topics.items() if kind in _KINDS[role]]
        # Another robot's odometry is no rival to a pose, so these count only where there is none.
        bodies = [name for name, kind in self.bag.topics.items() if holds_bodies(kind)]
        bodies *= role == SENSOR
        if asked := vars(self.options).get(_OPTIONS.get(role, "")):
            named = (posixpath.join(self.namespace, asked), f"/{asked}")
            self.topics[role] = next((name for name in named if name in fitting + bodies), "")
            if not self.topics[role]:
                raise AirHockeyError(
                    f"{self.bag.path} has no {asked} of the type {_type_names(role)}; "
                    f"choose from: {', '.join(fitting + bodies) or 'none'}"
                )
        elif usual in fitting + bodies:
            self.topics[role] = usual
        elif role != topics.TARGET:  # A lone PointStamped may as well be the sensor.
            rest = [name for name in fitting if not name.endswith(ours)] or bodies
            self.topics |= {role: rest[0]} if len(rest) == 1 else {}

    def blaming(self, topic: str) -> AbstractContextManager[None]:
        return self.bag.blaming(topic)
