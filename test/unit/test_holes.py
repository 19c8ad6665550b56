"""A recorder that is held up, on a clock of our own."""

from test_doctor import judged

from airhockey_policy.recording.holes import Batch, HoleFinder, listed_holes
from airhockey_policy.tools.doctor.seen import NodeStatus

EPOCH = 1_800_000_000


class Recorder:
    def __init__(self, offset=0):
        self.finder, self._tick, self._offset = HoleFinder(["puck"]), 0, offset
        self.run(2)

    def take(self, ticks, topics=("puck",), lost=0, full=(), number=None):
        """After `ticks` of 20 ms, take their messages but for the first `lost`."""
        sent = [self._time(self._tick + n, self._offset) for n in range(lost + 1, ticks + 1)]
        self._tick += ticks
        now = self._tick / 50, self._time(self._tick)
        batches = {topic: Batch(sent, number, topic in full) for topic in topics if sent}
        return self.finder.take(batches, *now)

    def run(self, seconds, **options):
        return [hole for _ in range(10 * seconds) for hole in self.take(5, **options)]

    def _time(self, tick, offset=0):
        return (EPOCH + offset) * 10**9 + tick * 20_000_000


def test_each_hole_is_named_once_and_on_our_own_clock():
    for offset in (0, -500, 500):
        recorder = Recorder(offset)
        assert not recorder.take(150, lost=150)
        (first,) = recorder.run(3)
        assert first.text == "the bag lacks 3.0 s of puck: the recorder was held up for 3.0 s"
        assert first.start == (EPOCH + 2) * 10**9
        (second,) = recorder.take(100, lost=50)
        values = {key: str(value) for key, value in recorder.finder.values.items()}
        assert listed_holes(values) == [first, second]


def test_a_hold_up_that_loses_nothing_and_a_sender_that_pauses_are_no_holes():
    recorder = Recorder()
    assert not recorder.take(150) + recorder.run(2) + recorder.run(2, topics=()) + recorder.run(1)
    recorder.take(5, topics=("puck", "commands"))
    assert not recorder.take(150) + recorder.run(1, topics=("puck", "commands"))


def test_numbers_tell_a_loss_from_a_pause_of_the_whole_machine():
    recorder = Recorder()
    recorder.take(5, number=5)
    assert not recorder.take(100, lost=99, number=6)
    assert recorder.take(100, lost=99, number=106)


def test_a_queue_that_filled_up_is_a_hole_in_any_topic():
    recorder = Recorder()
    recorder.take(5, topics=("puck", "images"))
    (hole,) = recorder.take(200, topics=("puck", "images"), lost=99, full=["images"])
    assert "lacks 2.0 s of images, 2.0 s of puck" in hole.text


def test_doctor_notices_a_recorder_that_was_launched_and_is_gone():
    tracker = {"tracker": NodeStatus(True, "", {"with_recorder": "True"})}
    (dead,) = judged("recorder", {}, statuses=tracker)
    assert (dead.level, "nothing is being recorded" in dead.found) == ("warning", True)
    assert not judged("recorder", {}, statuses={"tracker": NodeStatus(True, "", {})})
