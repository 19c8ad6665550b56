"""Humble has no wheels to test on, so each name that we use is checked against its source once."""

from pathlib import Path

from support.paths import needs_ros
from support.ros_names import names_in, rclpy_words, used_names

pytestmark = needs_ros
LIST = Path(__file__).with_name("humble_names.txt")
CHECKED = {
    name for line in LIST.read_text().splitlines() for name in line.partition("#")[0].split()
}


def test_every_name_of_rclpy_and_launch_that_we_use_was_checked_against_humble():
    new = [f"{n} in {file}" for n, file in used_names(rclpy_words()).items() if n not in CHECKED]
    assert not new, f"find these in Humble's source, as {LIST.name} says, and add them there"


def test_what_humble_lacks_would_be_noticed():
    source = """
from rclpy.event_handler import PublisherEventCallbacks
handle.get_publisher_count()
node.create_timer(1, print, autostart=False)
info["publication_sequence_number"]
"""
    assert set(names_in(source, rclpy_words())) - CHECKED == {
        "rclpy.event_handler.PublisherEventCallbacks",
        ".get_publisher_count",
        ".create_timer(autostart=)",
        "[publication_sequence_number]",
    }
