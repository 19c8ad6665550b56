"""What the report says about runs whose every tick is known."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from airhockey_policy import topics
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.recording import Recording
from airhockey_policy.recording.shots import ShotCollector
from airhockey_policy.tools.live_view.readout import readout
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.tools.report.page import Report
from airhockey_policy.world import CHALLENGE
from support import bags

KINDS, HOME = bags.TYPES.types, CHALLENGE.kinematics.home
BLOCKED = [(2.0, (0.5, 0.02), (-0.78, 0.0), (0.3, 0.1))]
WIDE = [(2.0, (0.5, 0.3), (-0.94, 0.3), (0.3, 0.3))]


def samples(*legs):
    """Each leg is a speed and its corners, or a count of hidden ticks."""
    for leg in legs:
        if isinstance(leg, int):
            yield from [None] * leg
            continue
        speed, *corners = leg
        times = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()] / speed
        for time in np.arange(0, times[-1], 0.02):
            yield tuple(np.interp(time, times, axis) for axis in np.transpose(corners))


class Run:
    """A bag of our own topics, with the arm at home."""

    def __init__(self):
        self._messages, self._time, self._rng = [], 1000.0, np.random.default_rng(0)
        self.say("policy/settings", model="k0", guard_speed=1.25)
        self._add("mallet/state", KINDS["std_msgs/msg/String"]("active: following the policy"))

    def say(self, topic, **fields):
        self._add(topic, KINDS["std_msgs/msg/String"](topics.encode(**fields)))

    def play(self, *legs, noise=0.0):
        for puck in samples(*legs):
            self._time += 0.02
            header, names = bags.header(self._time, "table"), CHALLENGE.robot.chain.names
            state = KINDS["sensor_msgs/msg/JointState"](header, names, HOME, 0 * HOME, 0 * HOME)
            self._add("joint_states", state)
            for topic, place in (
                ("puck", puck and self._rng.normal(puck, noise)),
                ("puck/clean", puck),
            ):
                self._add(topic, KINDS["geometry_msgs/msg/PoseArray"](header, _poses(place)))

    def report(self, folder):
        report = Report(Recording(bags.write(folder / "bag", self._messages), TopicOptions()))
        page = report.page()
        captions = re.findall(r"<figcaption>(.*?)</figcaption>", page)
        return SimpleNamespace(report=report, page=page, captions=captions)

    def _add(self, topic, message):
        self._time += 1e-6
        self._messages.append((self._time, f"/airhockey/{topic}", message))


def _poses(place):
    if place is None:
        return []
    point = KINDS["geometry_msgs/msg/Point"](*place, 0.0)
    return [
        KINDS["geometry_msgs/msg/Pose"](point, KINDS["geometry_msgs/msg/Quaternion"](0, 0, 0, 1))
    ]


@pytest.mark.parametrize("refereed", [True, False])
def test_a_shot_that_the_end_of_the_run_cut_short_is_not_counted(tmp_path, refereed):
    run, call = Run(), lambda **fields: refereed and run.say("referee", **fields)
    call(event="launch", shot=1, step=0)
    run.play(*BLOCKED)
    call(event="outcome", shot=1, outcome="returned", saves=1, broken=["tip height"])
    run.play(40)
    call(event="launch", shot=2, step=0)
    run.play((2.0, (0.5, 0.0), (-0.4, 0.0)))
    found = run.report(tmp_path)
    assert (found.report.headline, len(found.captions)) == ("Saved 1 of 1 shots on goal", 1)
    assert "The run ended during shot 2" in found.page
    assert "tracker did not see" not in found.page
    assert ("<td>Shot 1</td><td>tip height</td>" in found.page) == refereed
    assert "<td>guard_speed</td><td>1.25</td>" in found.page


@pytest.mark.parametrize(
    ("legs", "call", "score"),
    [
        (WIDE, None, "No shot was on goal. 1 missed the goal"),
        (WIDE, {"outcome": "missed"}, "No shot was on goal. 1 missed the goal"),
        (
            BLOCKED,
            {"outcome": "returned", "on_goal": False},
            "No shot was on goal. 1 missed the goal",
        ),
        (BLOCKED, {"outcome": "returned", "on_goal": True}, "Saved 1 of 1 shots on goal"),
        (
            [(2.0, (0.5, 0), (-0.4, 0)), 60],
            None,
            "No shot is known to have been on goal. 1 ended unseen",
        ),
    ],
)
def test_saves_are_of_shots_on_goal_in_the_report_and_the_live_view(tmp_path, legs, call, score):
    run = Run()
    if call:
        run.say("referee", event="launch", shot=1, step=0)
    run.play(*legs)
    if call:
        run.say("referee", event="outcome", shot=1, **call)
    run.play(40)
    report = run.report(tmp_path).report
    assert (report.headline, report.unsaved) == (score, [])
    view, collector = View(CHALLENGE), ShotCollector(CHALLENGE.kinematics)
    for tick in Recording(tmp_path / "bag", TopicOptions()).ticks():
        view.show_tick(tick, collector.add(tick))
    assert view.score.startswith(score)
    assert score in readout(view)


def test_each_shot_names_its_faults_and_is_drawn_as_the_policy_saw_it(tmp_path):
    run = Run()
    for noise_mm in (0, 0, 0, 15, 15):
        run.say("tracker/settings", noise_mm=noise_mm)
        run.play(*BLOCKED, 40, noise=noise_mm / 1000)
    found = run.report(tmp_path)
    assert ["Injected: noise_mm 15" in text for text in found.captions] == [False] * 3 + [True] * 2
    noises = [float(re.search(r"([\d.]+) mm of noise", text)[1]) for text in found.captions]
    assert noises == pytest.approx([0, 0, 0, 15, 15], abs=4)
    assert re.search(r"White noise.*from 0.0 to 1\d.\d mm, by shot", found.page)
    assert "<td>noise_mm 15</td><td>2 of 2</td>" in found.page
    drawn = re.findall(r'class="sample" d="([^"]*)"', found.page)
    assert drawn[1] == drawn[2] != drawn[3]


def test_in_continuous_play_each_goal_and_each_shot_counts_once(tmp_path):
    run = Run()
    run.say("policy/settings", play="game")
    # A block, and a rebound that comes back within our half before it is cleared.
    run.play((2.0, (0.5, 0.0), (-0.78, 0.0), (-0.4, 0.3), (-0.9, 0.4), (0.5, 0.3)))
    # The reply comes at once, and vanishes in the goal. The puck is back in play 0.3 s later.
    run.play((3.0, (0.5, 0.3), (-0.95, 0.11)), 15)
    # A puck too slow to be a shot creeps in, and lies in the goal in full view.
    run.play((0.3, (-0.6, 0.3), (-1.0, 0.1)), (0.001, (-1.0, 0.1), (-1.001, 0.1)), 15)
    # A block, a goal at the far end, and one more against.
    run.play((2.0, (0.5, 0.0), (-0.78, 0.0), (1.05, 0.0)), 20, (2.0, (0.5, 0.3), (-1.1, 0.09)), 50)
    found = run.report(tmp_path)
    outcomes = [re.search(r": (.*?)</b>", text)[1] for text in found.captions]
    assert outcomes == ["returned", "conceded", "conceded", "returned", "conceded"]
    assert found.report.headline == "Saved 2 of 5 shots on goal. Goals: 1 for, 3 against"
