"""What every node shares: checked parameters and diagnostics."""

from __future__ import annotations

import errno
import hashlib
import os
import socket
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock as ClockMessage
from std_msgs.msg import String

from airhockey_policy import topics
from airhockey_policy.bringup import WITH_RECORDER
from airhockey_policy.bringup.node_settings import CONTROL_NODES, NodeSettings
from airhockey_policy.bringup.parameter_file import RETIRED, ROS_PARAMETERS, is_foreign
from airhockey_policy.common.clocks import Clock, SimulatedClock
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.scheduling import SchedulingSettings, apply_scheduling
from airhockey_policy.common.settings import describe, updated
from airhockey_policy.ros import cdr, wire
from airhockey_policy.ros.description import with_factory_calibration
from airhockey_policy.ros.loop import Inbox, Loop
from airhockey_policy.world.parameters import configured

S = TypeVar("S", bound=NodeSettings)
_ROS_PARAMETERS = ("use_sim_time", *ROS_PARAMETERS)
_SILENT_CLOCK_S = 2.0
OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR


class Status(NamedTuple):
    level: Any
    message: str
    values: Mapping[str, object]


class BaseNode(Node, Generic[S]):
    """Subclasses give `status`, and `apply` if any of their settings is live."""

    def __init__(self, name: str, defaults: S, loop: Loop) -> None:
        super().__init__(name)
        self.loop, self.done = loop, False
        self.process = f"process {os.getpid()} on {socket.gethostname()}"
        self._launch = {"with_recorder": bool(os.environ.get(WITH_RECORDER))}
        self._claims: list[socket.socket] = []
        self.claim(name)
        loop.add(self)
        settings = configured(defaults, self._take_given(name, vars(defaults)))
        self.settings = with_factory_calibration(self, settings)
        self.simulated = self._follow_clock() if self.get_parameter("use_sim_time").value else None
        self.clock = self.simulated or Clock()
        self.setup = self.settings.load_setup()
        for key, setting in describe(defaults).items():
            descriptor = ParameterDescriptor(
                description=setting.help,
                additional_constraints=setting.expected,
                dynamic_typing=True,  # ROS would refuse 400 where it expects 400.0.
            )
            self.declare_parameter(
                key, getattr(self.settings, key), descriptor, ignore_override=True
            )
        self.add_on_set_parameters_callback(self._on_set_parameters)
        self.input_qos = wire.QUEUED if self.settings.lockstep else wire.SENSOR
        self._settings_latch = self.create_publisher(
            String, topics.settings_topic(name), wire.LATCHED
        )
        self._announce_settings()
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self._window_start, self._latencies = time.monotonic(), list[float]()
        self._rates: dict[str, str] = {}
        loop.every(1.0, self._each_second)
        if isinstance(self.settings, SchedulingSettings):
            for warning in apply_scheduling(self.settings):
                self.get_logger().warning(warning)

    def status(self) -> Status:
        raise NotImplementedError

    def apply(self, settings: S, changed: set[str]) -> None:
        """Take on checked settings, or raise an `AirHockeyError` having changed nothing."""

    def finish(self, signal_number: int | None) -> int:
        """Do what must be done before the process ends, and return its exit code."""
        return 0

    def listen(
        self,
        kind: Any,
        topic: str,
        callback: Callable[[bytes], None],
        qos: QoSProfile | None = None,
    ) -> None:
        """Subscribe on the control path. The callback gets each message serialised.

        With a `qos` of its own, all that has queued is handed over before any alarm rings.
        """
        inbox = Inbox(self, kind, topic, qos or self.input_qos, raw=True)
        self.loop.listen(inbox, callback, drain=qos is not None)

    def hears(self, node: str, topic: str) -> bool:
        """Whether a node of that name has subscribed to the topic."""
        listeners = self.get_subscriptions_info_by_topic(self.resolve_topic_name(topic))
        return any(listener.node_name == node for listener in listeners)

    def now(self) -> int:
        """The ROS time in nanoseconds, for stamps."""
        if self.simulated:
            return self.simulated.stamp()
        return int(self.get_clock().handle.get_now().nanoseconds)  # A `Time` is slow to make.

    def count_output(self, stamp: int | None) -> None:
        """Note one output for the diagnostics, with the stamp of the sample behind it."""
        self._latencies.append(0.0 if stamp is None else (self.now() - stamp) / 1e6)

    def publish_status(self) -> None:
        level, message, values = self.status()
        if self.simulated and time.monotonic() - self.simulated.heard > _SILENT_CLOCK_S:
            silence = "use_sim_time is set, and nothing arrives on /clock"
            level, message = (level, f"{silence}; {message}") if level == ERROR else (WARN, silence)
        values = {**values, **self._rates, **self._launch}
        status = DiagnosticStatus(
            level=level,
            name=f"{self.get_name()}: status",
            message=message,
            hardware_id=self.get_fully_qualified_name(),
            values=[KeyValue(key=k, value=str(v)) for k, v in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = wire.to_stamp(self.now())
        self._diagnostics.publish(array)

    def _take_given(self, node: str, known: Collection[str]) -> dict[str, object]:
        """Return the values given at launch, of which rclpy would ignore a misspelt one.

        Its public way to list them is to declare them all, which fails on anybody's empty list.
        """
        # Nodes that share a process share their arguments too, and each takes those of its name.
        others = tuple(f"{other}." for other in CONTROL_NODES if other != node)
        given, foreign = {}, []
        for key, parameter in self._parameter_overrides.items():
            name = key.removeprefix(f"{node}.")
            if key.startswith(_ROS_PARAMETERS + others) or (name in RETIRED and name not in known):
                continue
            if name not in known and is_foreign(name, parameter.value):
                foreign.append(name)
            else:
                given[name] = parameter.value
        if foreign:
            self.get_logger().info(f"Ignored parameters that are not ours: {', '.join(foreign)}")
        return given

    def _follow_clock(self) -> SimulatedClock:
        clock = SimulatedClock()
        self.listen(
            ClockMessage, "/clock", lambda data: clock.hear(cdr.read_clock(data)), wire.SENSOR
        )
        return clock

    def _each_second(self) -> None:
        now, latencies = time.monotonic(), sorted(self._latencies)
        self._rates = {"rate_hz": f"{len(latencies) / (now - self._window_start):.1f}"}
        if latencies and not self.settings.lockstep:
            self._rates["latency_median_ms"] = f"{latencies[len(latencies) // 2]:.2f}"
            self._rates["latency_max_ms"] = f"{latencies[-1]:.2f}"
        self._window_start, self._latencies = now, []
        self.publish_status()
        self.loop.serve()  # The middleware's own events, such as a warning about QoS.

    def _announce_settings(self) -> None:
        self._settings_latch.publish(String(data=topics.encode(**vars(self.settings))))

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {p.name: p.value for p in parameters if not p.name.startswith(_ROS_PARAMETERS)}
        try:
            settings = updated(self.settings, values)
            live = [name for name, setting in describe(settings).items() if setting.live]
            for name in values:
                if name not in live and getattr(settings, name) != getattr(self.settings, name):
                    raise AirHockeyError(
                        f"{name} is set at launch only; while running: {', '.join(live) or 'none'}"
                    )
            self.apply(settings, set(values))
        except AirHockeyError as error:
            self.get_logger().warning(str(error))
            return SetParametersResult(successful=False, reason=str(error))
        if any(p.name == "use_sim_time" and p.value != bool(self.simulated) for p in parameters):
            self.get_logger().warning("The ticks follow use_sim_time only as it was at launch")
        self.settings = settings
        self._announce_settings()
        return SetParametersResult(successful=True)

    def claim(self, node: str) -> None:
        """Two systems in one namespace would drive each other's arms, real or simulated."""
        name = f"{self.get_namespace().rstrip('/')}/{node}"
        digest = hashlib.sha256(f"{self.context.get_domain_id()}{name}".encode()).hexdigest()
        self._claims.append(socket.socket(socket.AF_UNIX))
        try:
            # An abstract socket is freed with its process, however that ends.
            self._claims[-1].bind(f"\0airhockey-{digest}")
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise AirHockeyError(
                    f"{name} already runs on this machine: stop it, "
                    "or choose another namespace or ROS_DOMAIN_ID"
                ) from None
