import pytest

from airhockey_policy.arm.state import SHUTTING_DOWN, ArmStatus, State
from airhockey_policy.tools.live_view.keystrokes import Typing
from airhockey_policy.tools.live_view.origins import refusal
from airhockey_policy.tools.live_view.readout import banner
from airhockey_policy.tools.live_view.view import View
from airhockey_policy.world import CHALLENGE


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


def test_a_number_counts_once_it_is_no_longer_being_typed():
    typing, box = Typing(1.2), ("tracker", "blackout_ms")
    for second, value in enumerate((2, 25, 250)):
        assert typing.finished(second) == []
        typing.type(box, value, second)
    assert (typing.finished(3.3), typing.finished(9)) == ([(box, 250)], [])


def test_a_view_that_ends_beside_an_armed_arm_does_not_vouch_for_the_runs_end():
    def title(state):
        return banner(View(CHALLENGE, ended=True, state=state))[0]

    assert title(ArmStatus.of(State.STOPPED, SHUTTING_DOWN)) == "The run has ended"
    assert title(ArmStatus(State.ACTIVE.value)) == "The run has ended, or its view has"
