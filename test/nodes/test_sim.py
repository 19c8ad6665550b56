import json
import math
import os
import signal
import sys
from pathlib import Path

import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.world import CHALLENGE
from support import bags
from support.paths import ROOT, needs_ros
from support.rig import LBR, PATIENT, rig_only
from support.system import AIRHOCKEY, Process, is_running, private_domain, up, wait_for

pytestmark = needs_ros
MALLET_DUMP = ROOT / "test/data/mallet_parameters_0_1.yaml"


@pytest.fixture
def domain():
    with private_domain() as number:
        yield number


@pytest.mark.long
@pytest.mark.parametrize(("policy", "drive"), [("k0_keeper", "setup"), ("k0", "ideal")])
def test_lockstep_gives_the_outcomes_of_evaluate(domain, tmp_path, cli, policy, drive):
    # Bank shots, so that there are failures to agree on, slow ones for the guard, and a miss.
    served = load_shots("validation", CHALLENGE, 2) + load_shots("wild_validation", CHALLENGE, 5)
    rows = [f"{s.x},{s.y},{s.vx},{s.vy}" for s in served]
    rows += ["0.3,0.09,-0.8,0", "-0.93,0.45,-0.04,-0.6", "0.5,0.4,-3,0"]
    shots, results = tmp_path / "shots.csv", tmp_path / "results.json"
    shots.write_text("\n".join(["x,y,vx,vy", *rows]))
    arguments = (f"shots:={shots}", "count:=10", "lockstep:=true", f"results:={results}")
    if drive == "ideal":  # The others are the defaults.
        arguments += f"model:={policy}", f"drive:={drive}"
    with up(domain, "sim", *arguments, "blackout_ms:=400.0", "noise_mm:=3") as system:
        assert system.wait() == 0
        assert "(off goal)" in system.output.partition("Shot 10/10")[2]
    graph = json.loads(results.read_text())
    words = "--protocol", "robot", "--policy", policy, "--drive", drive, "--blackout-ms", 400
    output = cli("evaluate", "--shots", shots, *words, "--noise-mm", 3, "--json")[1]
    assert graph.items() <= json.loads(output.splitlines()[-1]).items()
    assert graph["misses"] >= 1
    assert 4 <= graph["saves"] <= graph["on_goal"] - (policy == "k0")
    assert graph["broken_constraints"] == {}


@pytest.mark.long
def test_a_recording_is_served_as_shots(domain, tmp_path):
    bag = bags.write(tmp_path / "lab.bag", bags.motion_capture(bags.knocked_about(*bags.RALLY)))
    arguments = f"shots:={bag}", "puck_frame:=Puck", "table_frame:=Table", "blackout_ms:=0"
    with up(domain, "sim", *arguments, "model:=kalman", "count:=2", "lockstep:=true") as system:
        assert system.wait() == 0
        assert "Found 4 approaches in 1 recording: 2 on goal" in system.output
        assert "Saved 2 of 2 shots" in system.output


def test_real_time_run_prints_each_outcome_and_the_save_rate(domain):
    with up(domain, "sim", "count:=2", "record:=false", "viewer:=false") as system:
        assert system.wait() == 0
        assert "Shot 2/2: " in system.output
        assert "of 2 shots on goal, save rate" in system.output
        assert "Traceback" not in system.output


def test_a_tripped_driver_guard_ends_the_run_and_says_so(domain):
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    from airhockey_policy.ros.client import connect

    leap = JointTrajectory(joint_names=CHALLENGE.robot.chain.names)
    leap.points = [JointTrajectoryPoint(positions=[1.0] * 7)]
    command = [*AIRHOCKEY[:2], "airhockey_policy.cli.node", "simulator", "--ros-args"]
    with (
        Process([*command, "-p", "drive:=lagging"], domain) as simulator,
        connect("/", domain) as client,
    ):
        publisher = client.node.create_publisher(JointTrajectory, "/joint_trajectory", 1)
        wait_for(lambda: publisher.publish(leap) or simulator.ended)
        assert simulator.wait() == 2
        assert "the simulated driver's position or speed guard" in simulator.output


def test_ctrl_c_ends_four_local_processes_cleanly(domain):
    with up(domain, "sim", "count:=0") as system:
        system.wait_for_output("active")
        nodes = system.nodes()
        assert set(nodes) == {"simulator", "tracker", "policy", "mallet"}
        for name in ("tracker", "policy", "mallet"):
            libraries = Path(f"/proc/{nodes[name]}/maps").read_text()
            threads = [
                path.read_text() for path in Path(f"/proc/{nodes[name]}/task").glob("*/comm")
            ]
            assert "dds.tls.replies\n" not in threads  # The lookup of types, which can crash.
            assert not any(heavy in libraries for heavy in ("torch", "mujoco", "/onnx/", "cv2"))
            assert "/dev/shm/fast" not in libraries
        os.killpg(system.popen.pid, signal.SIGINT)
        assert system.wait() == 0
        assert "Traceback" not in system.output
        assert not any(map(is_running, nodes.values()))


@pytest.mark.long
def test_a_dead_node_ends_the_run_with_a_failure(domain):
    with up(domain, "sim") as system:
        system.wait_for_output("active")
        nodes = system.nodes()
        os.kill(nodes["policy"], signal.SIGKILL)
        assert system.wait() == 1
        assert "the policy node was killed" in system.output
        assert not any(map(is_running, nodes.values()))


@pytest.mark.long
def test_a_second_system_is_refused_and_nodes_end_with_their_launcher(domain):
    with up(domain, "sim", "count:=0") as system:
        system.wait_for_output("active")
        with up(domain, "sim") as second:
            assert second.wait() == 1
            assert "already runs on this machine" in second.output
        nodes = system.nodes()
        system.popen.kill()
        wait_for(lambda: not any(map(is_running, nodes.values())))
        assert "stopped: the node is shutting down" in system.output


@pytest.mark.parametrize(
    ("node", "parameter", "cause"),
    [
        ("tracker", "blackuot_ms:=400", "unknown parameter 'blackuot_ms'; choose from"),
        ("tracker", "blackout_ms:=-1", "expected a number from 0"),
        ("mallet", "lockstep:=true", "refused with a real arm"),
        ("mallet", "lagging_drive:=false", "driver is ideal"),
    ],
)
def test_a_node_started_by_hand_refuses_bad_parameters(domain, node, parameter, cause):
    command = [*AIRHOCKEY[:2], "airhockey_policy.cli.node", node, "--ros-args", "-p", parameter]
    with Process(command, domain) as process:
        assert process.wait() == 2
        assert cause in process.output
        assert "Traceback" not in process.output


@pytest.mark.parametrize(
    "remap",
    [f"joint_trajectory:={LBR['trajectory']}", "__ns:=/lbr/joint_trajectory_controller"],
)
def test_a_simulated_arms_commands_cannot_be_sent_to_a_driver(domain, remap):
    command = [*AIRHOCKEY[:2], "airhockey_policy.cli.node", "mallet", "--ros-args", "-r", remap]
    with Process([*command, "-p", "simulated_arm:=true"], domain) as process:
        assert process.wait() == 2
        assert f"would go to {LBR['trajectory']}" in process.output


def test_a_target_that_is_not_finite_stops_the_arm():
    from geometry_msgs.msg import Point, PointStamped

    command = [*AIRHOCKEY[:2], "airhockey_policy.cli.node", "mallet", "--ros-args"]
    command += ["-r", "__ns:=/airhockey", "-p", f"joint_states_topic:={LBR['states']}"]
    command += ["-p", f"joint_names:={','.join(LBR['names'])}"]
    command += [word for name, value in PATIENT.items() for word in ("-p", f"{name}:={value}")]
    with rig_only() as rig, Process(command, rig.domain):
        from std_msgs.msg import String

        from airhockey_policy.ros.wire import LATCHED

        rig.node.create_publisher(String, "tracker/calibration", LATCHED).publish(String(data="x"))
        targets = rig.node.create_publisher(PointStamped, "mallet/target", 10)
        target = PointStamped(point=Point(x=-0.86))
        rig.node.create_timer(0.02, lambda: targets.publish(target))
        rig.wait(lambda: rig.state and not rig.refusal())
        target.point.x = math.nan
        rig.wait(lambda: rig.state == "stopped: a target is not finite")


def test_a_node_started_by_hand_takes_a_released_dump_among_a_labs_parameters(domain, tmp_path):
    from airhockey_policy.ros.client import connect

    (lab := tmp_path / "lab.yaml").write_text("/**: {ros__parameters: {mode: auto, none: []}}")
    command = [*AIRHOCKEY[:2], "airhockey_policy.cli.node", "mallet", "--ros-args"]
    command += ["-r", "__ns:=/airhockey", "--params-file", MALLET_DUMP, "--params-file", lab]
    with Process(command, domain) as mallet, connect("/airhockey", domain) as client:
        mallet.wait_for_output("disarmed")
        assert "not ours: mode" in mallet.output
        names = ["speed_scale", "speed_limit"]
        assert client.get_parameters("mallet", names) == {"speed_scale": 0.6, "speed_limit": 0.8}
        with pytest.raises(AirHockeyError):
            client.set_parameter("mallet", "cut_joint_states", True)
    with Process([*command, "-p", "setup:=ur5e"], domain) as mallet:
        assert mallet.wait() == 2
        assert "base_x is -1.51 as a parameter and -1.3 in the setup" in mallet.output


HANGS_ON_EXIT = """
import os, threading
from airhockey_policy.ros import process
from airhockey_policy.nodes.tracker import TrackerNode

class Stuck(TrackerNode):
    def finish(self, signal_number):
        print("finished", flush=True)
        return 0

    def destroy_node(self):
        threading.Event().wait()

process.EXIT_SECONDS = 1
process.spin(Stuck, [2], os.getppid())
"""


def test_a_node_that_hangs_after_its_last_work_is_ended(domain):
    with Process([sys.executable, "-c", HANGS_ON_EXIT], domain) as node:
        assert node.wait() == -signal.SIGALRM
        assert "finished" in node.output
