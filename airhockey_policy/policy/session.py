"""The policy's half of the control path: who steers the mallet: keeper, attacker or guard."""

from __future__ import annotations

from collections import deque

import numpy as np

from airhockey_policy.arm.joint_states import JointReading
from airhockey_policy.arm.swing import Stance
from airhockey_policy.policy.activity import Activity
from airhockey_policy.policy.actor import Actor, Step
from airhockey_policy.policy.attack import Attack
from airhockey_policy.policy.defender import Defender
from airhockey_policy.policy.guard import Guard, GuardSettings
from airhockey_policy.policy.levels import HARD, LEVELS, leashed
from airhockey_policy.table.geometry import Point
from airhockey_policy.tracking.shot_detector import LOOK_BACK, ShotDetector, ShotSettings
from airhockey_policy.world import Setup

# After a late detection the model catches up over several ticks, so that none of them is late.
MAX_STEPS_PER_TICK = 8


class Session:
    """Stepped once per tick. Set `pending` to change model, which waits for the end of the shot.

    The model is `running` from a launch to the end of its shot. It is `steering` while a puck
    that has been fast is still coming, and the guard steers at all other times.
    `acted` holds what it was told and answered in a shot, and has not been handed over before.
    With an attacker, `attack` comes before the guard whenever the puck is loose. `stance` goes with
    the latest target. `level` may be set at any time.
    """

    def __init__(
        self,
        defender: Defender,
        setup: Setup,
        settings: ShotSettings,
        guard: GuardSettings | None = None,
        attacker: Defender | None = None,
    ) -> None:
        self.actor = Actor(defender, setup.kinematics)
        self.pending: Defender | None = None
        self.shots, self.level, self._misjudgement = 0, LEVELS[HARD], 0.0
        self.in_shot = self.steering = False
        self.stance: Stance | None = None
        self.acted: list[tuple[Step, Point]] = []
        self._setup, self._kinematics, self._settings = setup, setup.kinematics, settings
        self._detector = ShotDetector(settings, setup.table)
        self._guard = Guard(settings.lost_timeout_ms, setup)
        self._recent: deque[tuple[Point | None, JointReading]] = deque(maxlen=LOOK_BACK + 1)
        self._unconfirmed: list[tuple[Step, Point]] = []
        self._backlog: deque[tuple[int, Point | None, JointReading]] = deque()
        self._guard_speed = (guard or GuardSettings()).guard_speed * setup.table.scale
        self.running = self._fast = False
        self.attack = Attack(attacker, setup) if attacker else None
        self._next_attacker: Defender | None = None

    @property
    def defender(self) -> Defender:
        return self.actor.defender

    @property
    def guarding(self) -> bool:
        """Whether the puck is a threat, in a shot or not."""
        return self._guard.guarding

    @property
    def activity(self) -> Activity:
        if self.attack and self.attack.under_way:
            return Activity.ATTACKING
        if self.in_shot:
            return Activity.DEFENDING
        if self.attack and self.attack.out_of_reach:
            return Activity.OUT_OF_REACH
        return Activity.GUARDING if self.guarding else Activity.WAITING

    def attack_with(self, attacker: Defender | None) -> None:
        """None ends the game at once. Another attacker waits for the end of the attack."""
        self._next_attacker = None
        if attacker is None or self.attack is None:
            self.attack = Attack(attacker, self._setup) if attacker else None
        elif attacker is not self.attack.actor.defender:
            self._next_attacker = attacker
            self.switch_if_idle()

    def reset(self) -> None:
        """End the shot. The next one starts with clean memory, from samples yet to come."""
        if self.attack:
            self.attack.end()
        self._detector.reset()
        self._end_shot()

    def step(self, puck: Point | None, joints: JointReading, before: Point | None = None) -> Point:
        """Return the mallet's target in the table frame: exactly home if nothing is to be done.

        `before` is `Tracked.before`. The model sees it as the first sample of the shot.
        """
        level, mallet = self.level, self._kinematics.tip(joints.position)[:2]
        if before and not self._detector.in_shot:
            self._recent.append((before, joints))
        self._recent.append((puck, joints))
        self._guard.see(puck)
        self.acted, self.stance, detector, attack = [], None, self._detector, self.attack
        if attack:
            attack.see(puck, joints, mallet, self.defender.contract.arm)
        # The attacker's own strokes, off the end rim too, are no shots.
        number = None if attack and attack.under_way else detector.update(puck, before)
        if number is None:
            self._end_shot()
        else:
            target = self._run_model(number)
            self._fast = self._fast or detector.speed >= self._guard_speed
            coming = detector.approach_speed >= self._settings.min_shot_speed
            self.steering = self.in_shot and self._fast and coming
            if self.steering:
                self._guard.stand_down()
                soft = attack.cushion(in_a_shot=True) if attack and level.cushions else None
                return soft or leashed(target, mallet, level.keeping)
        if attack and (order := attack.order(level)):
            detector.reset()
            self._end_shot()
            self._guard.stand_down()
            self.stance = order.stance
            return order.target
        if attack and level.cushions and (soft := attack.cushion(in_a_shot=False)):
            self._guard.stand_down()
            return soft
        if attack and not self.in_shot and (aside := attack.sidestep()):
            self._guard.stand_down()
            return aside
        return self._guard.target(mallet)

    def switch_if_idle(self) -> None:
        if self.pending is not None and not self.running:
            self.actor, self.pending = Actor(self.pending, self._kinematics), None
        if self._next_attacker and self.attack and not self.attack.under_way:
            self.attack.use(self._next_attacker)
            self._next_attacker = None

    def _end_shot(self) -> None:
        self.in_shot = self.steering = self.running = self._fast = False
        self._unconfirmed = []
        self._backlog.clear()
        self.switch_if_idle()

    def _run_model(self, number: int) -> Point:
        if not self.running:
            self._misjudgement = self._setup.table.scale * self.level.misjudgement(self.shots)
        # The samples from before the detection may be most of what the blackout leaves.
        for step_number in range(number if self.running else 0, number + 1):
            self._backlog.append((step_number, *self._recent[step_number - number - 1]))
        for _ in range(min(len(self._backlog), MAX_STEPS_PER_TICK)):
            step_number, puck, joints = self._backlog.popleft()
            mallet = np.array(self._kinematics.tip(joints.position)[:2])
            seen = puck and (puck[0], puck[1] + self._misjudgement)
            step = Step(step_number, seen, joints, mallet)
            target = self.actor.act(step)
            self._unconfirmed.append((step, target))
        self.running = True
        if self._detector.confirmed:
            self.shots += not self.in_shot
            self.in_shot, self.acted, self._unconfirmed = True, self._unconfirmed, []
        return target
