"""What the report says about runs whose every tick is known."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from airhockey_policy import topics
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.recording import Recording
from airhockey_policy.rules.calls import GameEnd, GameStart, Launch, Verdict, fields_of
from airhockey_policy.rules.game import End, Rally
from airhockey_policy.rules.outcomes import Outcome
from airhockey_policy.rules.scoreboard import Scoreboard
from airhockey_policy.tools.live_view.readout import rows
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.tools.report.page import Report
from airhockey_policy.world import CHALLENGE
from support import bags
from support.browser import needs_chromium, opened

KINDS, HOME = bags.TYPES.types, CHALLENGE.kinematics.home
BLOCKED = [(2.0, (0.5, 0.02), (-0.78, 0.0), (0.3, 0.1))]
GOAL = [(2.0, (0.5, 0.3), (-1.1, 0.09))]
INTO_THE_FAR_GOAL = [(2.0, (0.3, 0.1), (1.1, 0.0))]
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
    """A bag of our own topics, with the arm at home. It loses the share `dropped` of the ticks.

    Its stamps go `pace` times as fast as the wall clock.
    """

    def __init__(self, dropped=0.0, pace=1, **settings):
        self.board, self.person, self._dropped, self._pace = Scoreboard(), False, dropped, pace
        self._messages, self._time, self._rng = [], 1000.0, np.random.default_rng(0)
        self.say("policy/settings", model="k0", guard_speed=1.25, **settings)
        self.state("active: following the policy")

    def state(self, text):
        self._add("mallet/state", KINDS["std_msgs/msg/String"](text))

    def status(self, node, **values):
        pairs = [KINDS["diagnostic_msgs/msg/KeyValue"](*pair) for pair in values.items()]
        status = KINDS["diagnostic_msgs/msg/DiagnosticStatus"](
            0, "", "", f"/airhockey/{node}", pairs
        )
        array = KINDS["diagnostic_msgs/msg/DiagnosticArray"](bags.header(0, ""), [status])
        self._messages.append((self._time, "/diagnostics", array))

    def call(self, *calls, **fields):
        for call in calls:
            numbered = fields_of(self.board.add(call))
            self.say("referee", **numbered, number=self.board.calls, **fields)

    def say(self, topic, **fields):
        self._add(topic, KINDS["std_msgs/msg/String"](topics.encode(**fields)))

    def play(self, *legs, noise=0.0):
        for puck in samples(*legs):
            self._time += 0.02 / self._pace
            if self._dropped and self._rng.random() < self._dropped:
                continue
            header = bags.header(self._time * self._pace, "table")
            names = CHALLENGE.robot.chain.names
            state = KINDS["sensor_msgs/msg/JointState"](header, names, HOME, 0 * HOME, 0 * HOME)
            self._add("joint_states", state)
            for topic, place in (
                ("puck", puck and self._rng.normal(puck, noise)),
                ("puck/clean", puck),
            ):
                self._add(topic, KINDS["geometry_msgs/msg/PoseArray"](header, _poses(place)))
            if self.person:
                self._add("opponent/mallet", bags.point(self._time, (0.8, 0.0, 0.0)))

    def report(self, folder):
        report = Report(Recording(bags.write(folder / "bag", self._messages), TopicOptions()))
        page = report.page()
        captions = re.findall(r"<figcaption>(.*?)</figcaption>", page)
        return SimpleNamespace(report=report, page=page, captions=captions)

    def _add(self, topic, message):
        self._time += 1e-6
        self._messages.append((self._time, f"/airhockey/{topic}", message))


def shown(recording):
    view, board = View(CHALLENGE), Scoreboard()
    for tick in recording.ticks():
        for call in tick.calls:
            board.add(call)
    view.show_calls(board)
    return view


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
    assert report.outcomes["missed the goal"] == report.board.tally.misses
    view = shown(Recording(tmp_path / "bag", TopicOptions()))
    assert view.score.startswith(score)
    assert score in str(rows(view))


def test_each_shot_names_its_faults_and_is_drawn_as_the_policy_saw_it(tmp_path):
    run = Run()
    for noise_mm in (0, 0, 0, 15, 15):
        run.say("tracker/settings", noise_mm=noise_mm)
        run.play(*BLOCKED, 40, noise=noise_mm / 1000)
    found = run.report(tmp_path)
    assert ["Injected: noise_mm 15" in text for text in found.captions] == [False] * 3 + [True] * 2
    noises = [float(re.search(r"([\d.]+) mm of noise", text)[1]) for text in found.captions]
    assert noises == pytest.approx([0, 0, 0, 15, 15], abs=4)
    by_setting = re.findall(r"<h3>Injected: (.*?)</h3>.*?x ([\d.]+) mm", found.page)
    assert [name for name, _ in by_setting] == ["nothing", "noise_mm 15"]
    assert [float(noise) for _, noise in by_setting] == pytest.approx([0, 15], abs=3)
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
    assert found.report.headline == "Saved 2 of 5 shots on goal. Game 1: robot 1 : 3 opponent"


def test_noise_is_measured_for_a_setting_that_saw_no_shot(tmp_path):
    run = Run()
    run.say("tracker/settings", noise_mm=0)
    run.play(*BLOCKED, 40)
    run.say("tracker/settings", noise_mm=20)
    run.play((0.02, (0.5, 0.0), (0.7, 0.0)), noise=0.02)
    noise = re.search(r"<h3>Injected: noise_mm 20</h3>.*?x ([\d.]+) mm", run.report(tmp_path).page)
    assert float(noise[1]) == pytest.approx(20, abs=3)


@pytest.mark.parametrize("dropped", [0, 0.5, 0.98])
def test_the_score_is_the_referees_however_many_ticks_are_dropped(tmp_path, dropped):
    run, conceded = Run(dropped), Verdict.of(Outcome.CONCEDED, model="k0")
    run.call(GameStart())
    for _ in range(3):
        run.play((0.001, (-0.5, 0.3), (-0.5, 0.315)))
        run.call(Rally(End.FAULT, 15.0, 0), Launch())
        run.play(*GOAL)
        run.call(conceded, Rally(End.GOAL_AGAINST, 0.8, 1))
        run.play(10)
    run.call(GameEnd(), Launch())
    run.play(*BLOCKED)
    run.call(Verdict.of(Outcome.RETURNED, model="k0"))
    run.play(*INTO_THE_FAR_GOAL, 40)
    run.call(GameStart(), Rally(End.GOAL_FOR, 1.0, 1))
    found = run.report(tmp_path)
    assert found.report.board == run.board
    assert found.report.headline == (
        "Saved 1 of 4 shots on goal. Game 1: robot 0 : 4 opponent. Game 2: robot 1 : 0 opponent"
    )
    assert (found.report.unsaved, len(found.captions)) == ([1, 2, 3], 4)
    assert "<td>k0</td><td>nothing</td><td>1 of 4</td>" in found.page
    assert "<td>fault</td><td>0 : 3</td>" in found.page
    causes = "The mallet stood 1" + "|The bag lacks|not tracked" * bool(dropped)
    assert all(re.search(causes, caption) for caption in found.captions[:3])
    assert set(re.findall(r"([\d.]+) mm of noise", found.page)) <= {"0.0"}
    view = shown(Recording(tmp_path / "bag", TopicOptions()))
    assert (view.game, view.tally) == (run.board.games[1], run.board.tally)
    assert view.latest == (run.board.calls, Rally(End.GOAL_FOR, 1.0, 1))


def test_a_late_call_is_about_the_tick_that_it_names(tmp_path):
    run = Run()
    run.play(10, *GOAL, 50)
    length = len(list(samples(*GOAL)))
    run.call(Launch(2), late_ms=20 * (length + 47))
    run.call(Verdict.of(Outcome.CONCEDED), late_ms=20 * 50)
    run.report(tmp_path)
    ticks = Recording(tmp_path / "bag", TopicOptions()).ticks()
    assert [n for n, tick in enumerate(ticks) if tick.calls] == [12, 9 + length]


def test_a_bag_whose_referee_called_only_served_shots_has_each_persons_game(tmp_path):
    run = Run(play="game")
    run.say("simulator/settings", arm="sim", puck="sim")
    for shot in (1, 2):
        run.say("referee", event="launch", shot=shot, step=0)
        run.person = True
        run.play(*BLOCKED)
        run.say("referee", event="outcome", shot=shot, outcome="returned")
        run.play(*INTO_THE_FAR_GOAL, 45, *[*GOAL, 60] * shot)
        run.person = False
    found = run.report(tmp_path)
    assert found.report.headline == (
        "Saved 2 of 5 shots on goal. Game 1: robot 0 : 1 opponent. Game 2: robot 0 : 2 opponent"
    )
    assert found.report.unsaved == [2, 4, 5]
    assert found.page.count("The mallet stood") == 3


@pytest.mark.parametrize("ticks_after", [0, 5])
def test_a_stop_after_a_goal_is_not_its_cause(tmp_path, ticks_after):
    run = Run()
    run.call(Launch())
    run.play(*GOAL)
    run.state("stopped: the node is shutting down")
    run.play(ticks_after)
    run.call(Verdict.of(Outcome.CONCEDED))
    assert "The mallet stood" in run.report(tmp_path).captions[0]


def test_a_report_of_lockstep_has_simulated_times_only_and_one_meaning_of_fault(tmp_path):
    run = Run(pace=10, lockstep=True)
    run.play(501)
    run.state("stopped: targets are stale")
    run.play(*BLOCKED, 40)
    found = run.report(tmp_path)
    assert "<td>0:10.0</td><td>problem</td><td>mallet stopped" in found.page
    assert "at 0:10.0" in found.captions[0]
    assert "fault" not in found.page.lower()


def test_a_silent_referee_lost_calls_and_an_overloaded_simulator_are_named(tmp_path):
    run = Run()
    run.call(Launch())
    run.board.calls += 2
    run.call(Verdict.of(Outcome.RETURNED))
    for node in ["referee", *["tracker"] * 10]:
        run.play(50)
        run.status(node)
        run.status("simulator", skips="3")
    page = run.report(tmp_path).page
    assert page.count("fall behind real time") == 1
    assert "lacks 2 of the referee" in page
    assert "<td>0:01.0</td><td>problem</td><td>the referee fell silent" in page


@needs_chromium
def test_the_report_fits_a_phone(tmp_path):
    run = Run(play="game")
    run.say("tracker/settings", correlated_noise_mm=5, false_detections=0.1)
    run.say("policy/model", source="/home/lab/" + "a_long_name" * 6, sha256="0" * 64)
    run.play(*GOAL, 50)
    page = run.report(tmp_path).page
    (file := tmp_path / "report.html").write_text(page.replace("<details>", "<details open>"))
    with opened(file.as_uri(), width=390) as tab:
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
