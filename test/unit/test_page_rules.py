import contextlib
import itertools
import json
import math
import os
import shlex
import shutil
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from airhockey_policy.arm.state import SHUTTING_DOWN, ArmStatus, State
from airhockey_policy.bringup.wiring import local_discovery
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.suggestions import airhockey, overriding
from airhockey_policy.tools.live_view.origins import refusal
from airhockey_policy.tools.live_view.page import legend
from airhockey_policy.tools.live_view.readout import banner
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.tools.solids import arm_links
from airhockey_policy.world import CHALLENGE, load_setup
from support.live_view import Run


@pytest.mark.parametrize(
    ("host", "origin", "viewer_host"),
    [
        ("127.0.0.1:8080", "http://127.0.0.1:8080", "127.0.0.1"),
        ("127.0.0.1:8080", None, "127.0.0.1"),
        ("localhost:9000", "http://LOCALHOST:9000", "127.0.0.1"),  # Through an SSH tunnel.
        ("[::1]:8080", "http://[::1]:8080", "::1"),
        ("robot.example:8080", "http://robot.example:8080", "0.0.0.0"),
    ],
)
def test_the_views_own_page_may_connect(host, origin, viewer_host):
    assert refusal(host, origin, viewer_host) == ""


@pytest.mark.parametrize(
    ("host", "origin", "viewer_host", "cause"),
    [
        ("127.0.0.1:8080", "https://a.example", "127.0.0.1", "own page"),
        ("127.0.0.1:8080", "http://127.0.0.1:3000", "127.0.0.1", "own page"),
        ("127.0.0.1:8080", "null", "127.0.0.1", "own page"),
        ("robot.example:8080", "https://a.example", "0.0.0.0", "own page"),
        ("a.example:8080", "http://a.example:8080", "localhost", "as localhost"),
        ("[", None, "127.0.0.1", "malformed"),
    ],
)
def test_other_pages_are_refused(host, origin, viewer_host, cause):
    assert cause in refusal(host, origin, viewer_host)


def ask(run, body, headers=()):
    with contextlib.closing(HTTPConnection("127.0.0.1", run.port)) as connection:
        connection.request("GET", "/scene")
        fields = {"run": json.load(connection.getresponse())["run"]}
        text = body if isinstance(body, str) else json.dumps(fields | body)
        connection.request("POST", "/ask", text, dict(headers))
        reply = connection.getresponse()
        return json.load(reply)["refusal"] if reply.status == 200 else f"{reply.status}"


def test_the_server_passes_on_only_what_the_page_offers():
    with Run() as run:
        assert ask(run, {"name": "stop"}, {"Origin": "https://a.example"}) == "403"
        for body, cause in (
            ("[", "400"),
            ("[]", "400"),
            ({"name": "stop", "run": "an earlier one"}, "another run"),
            ({"name": "arm"}, "unknown control 'arm'"),
            ({"name": "speed_scale", "value": 1}, "unknown control"),
            ({"name": "model", "value": "/tmp/mine.onnx"}, "unknown model"),
            ({"name": "noise_mm", "value": "5"}, "expected a number"),
            ({"name": "noise_mm", "value": 10**400}, "expected a number"),
            ({"name": "lead", "value": [math.nan, 0]}, "expected a number"),
            ({"name": "lead", "value": [0]}, "expected x and y"),
        ):
            assert cause in ask(run, body)
        run.view.settings["simulator"]["arm"] = "real"
        for name, value in (("play", "game"), ("fire", None), ("lead", [0, 0]), ("serve", True)):
            assert "unknown control" in ask(run, {"name": name, "value": value})
        assert (ask(run, {"name": "noise_mm", "value": 5}), run.granted) == ("", [("noise_mm", 5)])


def test_a_taken_port_gives_way_to_the_next_and_a_bad_host_is_named():
    with Run() as first, Run(first.port) as second:
        assert second.port > first.port
    with pytest.raises(AirHockeyError, match=r"cannot listen on viewer_host '\.\.'"):
        Run(host="..")


def test_the_legends_colours_are_far_apart():
    colours = [colour for _, _, colour in legend(CHALLENGE)]
    assert min(math.dist(*pair) for pair in itertools.combinations(colours, 2)) > 120


@pytest.mark.parametrize("name", ["challenge", "ur5e"])
def test_the_arm_is_drawn_as_thick_as_it_is_kept_from_colliding(name):
    arm = (setup := load_setup(name)).kinematics
    *links, rod = arm_links(View(setup, pose=arm.pose(arm.home)))
    assert [link.radius for link in links] == [each.radius for each in setup.robot.chain.capsules]
    assert math.dist(links[0].start, setup.robot.base) < 0.1
    assert math.dist(links[-1].end, rod.start) < 0.1
    bare = replace(setup, robot=replace(setup.robot, chain=replace(setup.robot.chain, capsules=())))
    assert arm_links(View(bare, pose=arm.pose(arm.home)))[-1].end == rod.start


def test_a_suggested_command_names_all_that_sets_this_system_apart(monkeypatch):
    monkeypatch.setattr(
        os, "environ", {"PATH": os.environ["PATH"], "ROS_DISCOVERY_SERVER": "lab:11811"}
    )
    assert airhockey("arm", "/airhockey").endswith(" arm`")
    assert "=" not in airhockey("arm", "/")
    os.environ |= {"ROS_DOMAIN_ID": "7", "RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}
    os.environ |= overriding(local_discovery())
    words = shlex.split(airhockey("arm", "/lab").strip("`"))
    assert words[:3] == [
        *("ROS_DOMAIN_ID=7", "ROS_DISCOVERY_SERVER=", "RMW_IMPLEMENTATION=rmw_fastrtps_cpp")
    ]
    assert (bool(shutil.which(words[3])), words[-3:]) == (True, ["arm", "--namespace", "/lab"])


def test_a_view_that_ends_beside_an_armed_arm_does_not_vouch_for_the_runs_end():
    def title(state):
        return banner(View(CHALLENGE, ended=True, state=state), "/lab").title

    assert title(ArmStatus.of(State.STOPPED, SHUTTING_DOWN)) == "The run has ended"
    assert title(ArmStatus(State.ACTIVE.value)) == "The run has ended, or its view has"
