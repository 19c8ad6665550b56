import json
import os
import re
import resource
import shutil
import signal

import pytest
import yaml
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

from airhockey_policy.rules.outcomes import Outcome
from support import bags
from support.paths import needs_ros
from support.rig import LBR, lab, rig_only
from support.system import is_running, private_domain, up

pytestmark = [needs_ros, pytest.mark.long]
OURS = ("puck", "puck/clean", "mallet/target", "joint_states", "policy/steps", "policy/model")


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    # The fourth comes off the rim, far from where k0 waits.
    arguments = "shots:=wild_validation", "count:=5", "lockstep:=true", "noise_mm:=3"
    arguments += "model:=k0", "drive:=ideal"
    outputs = f"record:={folder}/bag", f"results:={folder}/results.json"
    with private_domain() as domain, up(domain, "sim", *arguments, *outputs) as system:
        assert system.wait() == 0
    return folder / "bag"


def refereed(bag):
    return json.loads((bag.parent / "results.json").read_text())["outcomes"]


def outcomes(page):
    values = {outcome.text: outcome.value for outcome in Outcome}
    texts = re.findall(r"<b>Shot \d+: (.*?)</b>", page.read_text())
    return [values.get(text, text) for text in texts]


def called(system):
    return re.findall(r"Shot \d+: (\w+)", system.output)


def count_messages(bag, topic):
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    entries = metadata["topics_with_message_count"]
    return sum(e["message_count"] for e in entries if e["topic_metadata"]["name"] == topic)


def overflow_its_sockets(rig):
    """How long a stopped recorder takes to lose messages depends on the machine's buffers."""
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
    from rclpy.serialization import serialize_message

    ballast = serialize_message(DiagnosticArray(status=[DiagnosticStatus(message="x" * 50_000)]))
    publisher = rig.node.create_publisher(DiagnosticArray, "/diagnostics", 1)
    for _ in range(200):
        publisher.publish(ballast)
    rig.ticks(150)


def same_names(*names):
    return {f"/airhockey/{name}": f"/airhockey/{name}" for name in names}


def test_other_readers_find_inputs_outputs_and_the_models_identity(bag):
    found = bags.read(bag)
    assert set(found) >= set(same_names(*OURS, "puck/raw", "joint_trajectory", "referee"))
    assert len(json.loads(found["/airhockey/policy/model"][0][1].data)["sha256"]) == 64
    with next(bag.glob("*.mcap")).open("rb") as stream:
        reader = make_reader(stream, validate_crcs=True, decoder_factories=[DecoderFactory()])
        assert reader.get_header().profile == "ros2"
        assert len(list(reader.iter_decoded_messages())) == sum(map(len, found.values()))


def test_replay_is_exact_for_the_recorded_model_and_differs_for_another(bag, cli):
    same, other = (
        json.loads(cli("replay", bag, "--model", m, "--json")[1]) for m in ("k0", "kalman")
    )
    assert (same["shots"], same["max_target_difference_mm"], same["notes"]) == (5, 0, [])
    assert other["max_target_difference_mm"] > 20
    output = cli("replay", bag, "--model", "kalman", "--shot", 4)[1]
    assert re.findall(r"Shot (\d+), played by k0", output) == ["4"]


def test_the_report_shows_the_goal_and_measures_the_tracker(bag, cli, tmp_path):
    page = tmp_path / "report.html"
    assert re.search("not saved: [0-9, ]*4", cli("report", bag, "--output", page)[1])
    text = page.read_text()
    assert outcomes(page) == refereed(bag)
    assert refereed(bag)[3] == "conceded"
    assert "The policy aimed at the wrong place" in text
    assert "The puck had been hidden for" in text
    assert "median 400 ms" in text
    assert "median 100 ms, from 100 to 100 ms" in text
    assert 2 < float(re.search(r"y ([\d.]+) mm", text)[1]) < 4.5
    assert not re.search(r"<script|src=|https?:", text)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_foreign_bag_is_read_and_its_gaps_are_named(bag, cli, refused, tmp_path, storage):
    names = {"puck": "/lab/tracked", "mallet/target": "/lab/goal", "joint_states": "/lbr/states"}
    names = {f"/airhockey/{ours}": theirs for ours, theirs in names.items()}
    foreign = bags.rewrite(bag, tmp_path / "foreign", names, storage)
    assert "lacks mallet/target" in refused("replay", foreign, "--model", "k0")
    assert "choose from: /lab/tracked" in refused("report", foreign, "--puck-topic", "/nothing")
    output = cli("replay", foreign, "--model", "k0", "--target-topic", "/lab/goal", "--json")[1]
    result = json.loads(output)
    assert (result["shots"], result["exact"]) == (5, False)
    assert result["mean_target_difference_mm"] < 10
    assert "No referee" in cli("report", foreign, "--output", page := tmp_path / "page.html")[2]
    assert all(o in (r, "unknown") for o, r in zip(outcomes(page), refereed(bag), strict=True))
    assert {"conceded", "returned"} <= set(outcomes(page))


def test_text_from_a_bag_stays_text_and_a_newer_format_is_refused(bag, cli, refused, tmp_path):
    def changed(name, **fields):
        def change(topic, data):
            return bags.with_fields(data, **fields) if topic.endswith("model") else data

        return bags.rewrite(bag, tmp_path / name, same_names(*OURS), change=change)

    cli("report", changed("<i>", source="<script>x</script>"), "--output", tmp_path / "page.html")
    assert not re.search("<script|<i>", (tmp_path / "page.html").read_text())
    assert "format_version is 2" in refused(
        "replay", changed("new", format_version=2), "--model", "k0"
    )


def test_a_cut_bag_is_read_as_far_as_it_goes(bag, cli, tmp_path):
    file = shutil.copy(next(bag.glob("*.mcap")), tmp_path)
    os.truncate(file, os.path.getsize(file) - 20)
    result = json.loads(cli("replay", file, "--model", "k0", "--json")[1])
    assert result["shots"] == 5
    assert "cut short" in result["notes"][0]


def test_a_bag_is_never_overwritten(bag, refused):
    before = {file: file.read_bytes() for file in bag.iterdir()}
    assert "never overwritten" in refused("up", "sim", f"record:={bag}")
    assert "part of a bag" in refused("report", bag, "--output", bag / "metadata.yaml")
    assert before == {file: file.read_bytes() for file in bag.iterdir()}


def test_a_replay_drives_the_policy_and_publishes_no_command(bag, tmp_path):
    with rig_only() as rig:
        rig.puck, rig.driver_silent = lambda: None, True
        with up(rig.domain, "replay", f"bag:={bag}", "model:=kalman") as system:
            rig.wait(lambda: any(abs(target.point.y) > 0.01 for target in rig.targets))
            nodes = system.nodes()
            os.kill(nodes["player"], signal.SIGSTOP)  # Or the bag may end before the checks do.
            assert set(nodes) == {"player", "tracker", "policy"}
            assert "/airhockey/joint_trajectory" not in dict(rig.node.get_topic_names_and_types())
            with up(rig.domain, "sim") as second:
                assert second.wait() == 1
                assert "/airhockey/mallet already runs" in second.output
            os.kill(nodes["player"], signal.SIGCONT)
            assert system.wait() == 0
        assert not rig.commands


def test_a_replay_of_tf_alone_drives_the_policy_and_is_refereed(tmp_path, cli, refused):
    # The rig may discover the policy 3 s after the player does.
    legs = [bags.RALLY[0]] * 4
    bag = bags.write(tmp_path / "lab.bag", bags.motion_capture(bags.knocked_about(*legs, gap=1)))
    assert "has the frames Puck, Table, world" in refused("up", "replay", f"bag:={bag}")
    arguments = f"bag:={bag}", "puck_frame:=Puck", "table_frame:=Table", "model:=kalman"
    arguments += (f"record:={tmp_path}/again",)
    with rig_only() as rig:
        rig.puck, rig.driver_silent = lambda: None, True
        with up(rig.domain, "replay", *arguments) as system:
            rig.wait(lambda: system.ended)
            assert system.wait() == 0
            calls = called(system)
        assert any(abs(target.point.y - 0.094) < 0.01 for target in rig.targets)
    assert "No referee" not in cli("report", tmp_path / "again", "--output", tmp_path / "p.html")[2]
    assert outcomes(tmp_path / "p.html") == calls
    assert "conceded" in calls


def test_robot_records_by_default_and_a_kill_leaves_a_whole_bag(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    with lab(tmp_path, "calibration:=identity", "record:=true") as rig:
        rig.wait(lambda: list(tmp_path.glob("airhockey_bags/*/metadata.yaml")))
        (bag,) = tmp_path.glob("airhockey_bags/*")

        def recorded_topics():
            with next(bag.glob("*.mcap")).open("rb") as stream:
                summary = make_reader(stream).get_summary()
            counts = summary.statistics.channel_message_counts
            return {summary.channels[key].topic for key, count in counts.items() if count}

        # The recorder may discover a node 3 s later than the rig does.
        awaited = {f"/airhockey/{name}" for name in ("puck", "mallet/target", "mallet/state")}
        rig.wait(lambda: rig.ticks(25) and awaited <= recorded_topics())
        rig.arm()
        rig.client.set_parameter("tracker", "noise_mm", 2.0)
        rig.stop()
        rig.arm()
        assert re.search(r"recorder: .* \d+ MB free", rig.run("doctor")[1])
        recorder = rig.system.nodes()["recorder"]
        os.kill(recorder, signal.SIGSTOP)
        try:
            overflow_its_sockets(rig)
            rig.throw(y=0.1, vy=0.0, vx=-4.0)
            rig.wait(lambda: called(rig.system))
            in_the_hole = called(rig.system)
        finally:
            os.kill(recorder, signal.SIGCONT)
        rig.wait(lambda: "A hole at" in rig.system.output)
        rig.wait(lambda: "with holes" in rig.diagnostics["recorder"].message)
        rig.arm()
        marker = rig.pucks[-1].header.stamp

        def has_the_marker():
            with next(bag.glob("*.mcap")).open("rb") as stream:
                return make_reader(stream).get_summary().statistics.message_end_time > (
                    (marker.sec + 1) * 10**9
                )

        rig.wait(lambda: rig.ticks(25) and has_the_marker())
        rig.wait(lambda: count_messages(bag, "/airhockey/referee") >= 2 * len(in_the_hole))
        os.kill(recorder, signal.SIGKILL)
        rig.wait(lambda: "going on without it" in rig.system.output)
        rig.start_moving()
        assert rig.state.startswith("active")
    found = bags.read(bag)
    assert any(m.header.stamp.nanosec == marker.nanosec for _, m in found["/airhockey/puck"])
    assert found["/airhockey/mallet/commands"]
    assert LBR["trajectory"] not in (bag / "metadata.yaml").read_text()
    changes = [p.name for _, event in found["/parameter_events"] for p in event.changed_parameters]
    assert "noise_mm" in changes
    cli("report", bag, "--output", page := tmp_path / "page.html")
    assert "mallet stopped: mallet/stop was called" in page.read_text()
    assert outcomes(page)[: len(in_the_hole)] == in_the_hole
    assert "tracker noise_mm = 2.0" in page.read_text()
    assert re.search(r"At 0:\S+ the bag lacks [^<]* s of /airhockey/puck", page.read_text())


def test_a_full_disk_warns_and_control_goes_on(tmp_path):
    bag = tmp_path / "bag"
    with lab(tmp_path, "calibration:=identity", f"record:={bag}") as rig:
        rig.arm()
        rig.wait((bag / "metadata.yaml").exists)
        rig.wait(lambda: count_messages(bag, "/airhockey/puck"))
        recorder, limit = rig.system.nodes()["recorder"], (bag / "bag_0.mcap").stat().st_size + 9000
        resource.prlimit(recorder, resource.RLIMIT_FSIZE, (limit, limit))
        rig.wait(lambda: "Recording has ended" in rig.system.output)
        rig.start_moving()
        assert rig.state.startswith("active")
        assert is_running(recorder)
    assert bags.read(bag)["/airhockey/puck"]
