"""What every node shares: checked parameters, steady timers and diagnostics."""

from __future__ import annotations

import errno
import hashlib
import socket
import time
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter

from airhockey_policy.bringup.node_settings import NodeSettings
from airhockey_policy.errors import AirHockeyError
from airhockey_policy.nodes import wire
from airhockey_policy.settings import describe, updated

S = TypeVar("S", bound=NodeSettings)
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Status(NamedTuple):
    level: Any
    message: str
    values: Mapping[str, object]


class Alarm:
    """Calls back once, at a steady-clock time that may be moved until then."""

    def __init__(self, node: BaseNode[Any], callback: Callable[[], None]) -> None:
        self._callback = callback
        self._timer = node.every(1.0, self._ring)
        self._timer.cancel()

    def set(self, when: float) -> None:
        self._timer.timer_period_ns = int(1e9 * max(when - time.monotonic(), 1e-6))
        self._timer.reset()

    def _ring(self) -> None:
        self._timer.cancel()
        self._callback()


class BaseNode(Node, Generic[S]):
    """Subclasses give `status`, and `apply` if any of their settings is live."""

    def __init__(self, name: str, defaults: S) -> None:
        super().__init__(name)
        self.done = False
        self._claim_name()
        # rclpy silently ignores an override that is never declared, and has no public list of them.
        given = {
            key: parameter.value
            for key, parameter in self._parameter_overrides.items()
            if not key.startswith(_ROS_PARAMETERS)
        }
        self.settings = updated(defaults, given)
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
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.create_publisher(DiagnosticArray, wire.DIAGNOSTICS, 10)
        self._window_start, self._latencies = time.monotonic(), list[float]()
        self._rates: dict[str, str] = {}
        self.every(1.0, self._each_second)

    def status(self) -> Status:
        raise NotImplementedError

    def apply(self, settings: S, changed: set[str]) -> None:
        """Take on checked settings, or raise an `AirHockeyError` having changed nothing."""

    def finish(self, signal_number: int | None) -> int:
        """Do what must be done before the process ends, and return its exit code."""
        return 0

    def every(self, period: float, callback: Callable[[], None]) -> Any:
        """Return a timer that neither /clock nor a step of the system time can hold up."""
        return self.create_timer(period, callback, clock=self._steady_clock)

    def now(self) -> int:
        """The ROS time in nanoseconds, for stamps."""
        return int(self.get_clock().now().nanoseconds)

    def count_output(self, stamp: int | None) -> None:
        """Note one output for the diagnostics, with the stamp of the sample behind it."""
        self._latencies.append(0.0 if stamp is None else (self.now() - stamp) / 1e6)

    def publish_status(self) -> None:
        level, message, values = self.status()
        status = DiagnosticStatus(
            level=level,
            name=f"{self.get_name()}: status",
            message=message,
            hardware_id=self.get_fully_qualified_name(),
            values=[KeyValue(key=k, value=str(v)) for k, v in {**values, **self._rates}.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = wire.to_stamp(self.now())
        self._diagnostics.publish(array)

    def _each_second(self) -> None:
        now, latencies = time.monotonic(), sorted(self._latencies)
        self._rates = {"rate_hz": f"{len(latencies) / (now - self._window_start):.1f}"}
        if latencies and not self.settings.lockstep:
            self._rates["latency_median_ms"] = f"{latencies[len(latencies) // 2]:.2f}"
            self._rates["latency_max_ms"] = f"{latencies[-1]:.2f}"
        self._window_start, self._latencies = now, []
        self.publish_status()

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
        self.settings = settings
        return SetParametersResult(successful=True)

    def _claim_name(self) -> None:
        """Two systems in one namespace would drive each other's arms, real or simulated."""
        name = f"{self.context.get_domain_id()}{self.get_fully_qualified_name()}"
        self._claim = socket.socket(socket.AF_UNIX)
        try:
            # An abstract socket is freed with its process, however that ends.
            self._claim.bind(f"\0airhockey-{hashlib.sha256(name.encode()).hexdigest()}")
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise AirHockeyError(
                    f"{self.get_fully_qualified_name()} already runs on this machine: stop it, "
                    "or choose another namespace or ROS_DOMAIN_ID"
                ) from None
