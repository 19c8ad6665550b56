import re
import shutil
from dataclasses import replace

import pytest

from airhockey_policy import AirHockeyError, Controller, Setup, load_setup
from airhockey_policy.table.geometry import Table
from airhockey_policy.table.physics import Physics
from airhockey_policy.world import shipped_setups
from airhockey_policy.world.driver import Driver
from airhockey_policy.world.writing import setup_file
from support.setups import ROBOTS, SCARA, SEVEN_FOOT

CLEAN = "table:\n  length: 2.13\n  width: 1.07\n"
URDF = (SCARA.parent / "scara.urdf").read_text()


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (path := tmp_path / "lab.yaml").write_bytes(text.encode(encoding))
        return path

    return write


def test_the_defaults_are_the_released_constants_and_the_shipped_file(file):
    assert load_setup(shipped_setups()["challenge"]) == load_setup(file("# none\n")) == Setup()
    assert (Table().home, Table().return_line) == ((-0.86, 0.0), -0.55)
    assert Table().workspace == ((-0.91335, -0.46585), (-0.2, 0.46585))


@pytest.mark.parametrize("name", ["challenge", "darmstadt", "gantry", "ur5e"])
def test_each_shipped_setup_can_work(name):
    low, high = load_setup(name).check().kinematics.workspace
    assert (high - low > (0.3, 0.9)).all()


def test_a_file_of_format_1_opens_whole():
    setup = load_setup(SCARA).check()
    assert setup.table == Table(2.13, 1.07, 0.28, 0.035, 0.05)
    assert setup.physics == Physics(0.2, 0.02, 0.85, 0.5, 0.75, coupled=False)
    robot = setup.robot
    assert (robot.base, robot.base_yaw, robot.upright) == ((-1.4, 0.05, 0.0), 0.3, True)
    assert (robot.striker_length, robot.tip_height, robot.acceleration_time) == (0.12, 0.05, 0.12)
    assert robot.chain.names == ["shoulder", "elbow", "lift"]
    assert (robot.chain.low.tolist(), robot.chain.speeds.tolist()) == (
        [-2.6, -2.8, -0.1],
        [4, 5, 1],
    )


@pytest.mark.parametrize(
    ("text", "driver"),
    [
        ("robot: {kind: iiwa7}", Driver("lbr", 100, 40, 0.8)),
        ("robot: {kind: gantry}", Driver("ros2_control", 100, 0, 0.8)),
        ("driver: {kind: IIWA_ros2}", Driver("iiwa_ros2", 225, 0, 0.8)),
        ("robot: {kind: ur5e}\ndriver:\n  lag_ms: 12,5", Driver("ur", 500, 12.5, 0.8)),
    ],
)
def test_what_the_file_leaves_out_of_the_driver_is_usual_for_its_kind(file, text, driver):
    setup = load_setup(file(text))
    assert setup.driver == driver
    assert load_setup(setup.to_text()) == load_setup(file(setup_file(setup, "A", {}))) == setup


@pytest.mark.parametrize("name", ROBOTS)
def test_a_setup_survives_being_stored_and_being_written(name, file):
    setup = ROBOTS[name]
    assert load_setup(setup.to_text()) == load_setup(file(setup_file(setup, "A", {}))) == setup


def test_a_sensors_delay_is_read_stored_and_written(file):
    setup = load_setup(file("sensor:\n  delay_ms: 30"))
    assert (setup.sensor.delay_ms, Setup().sensor.delay_ms) == (30, 0)
    assert load_setup(setup.to_text()) == load_setup(file(setup_file(setup, "A", {}))) == setup


def test_a_stored_setup_opens_no_file():
    text = ROBOTS["scara"].to_text()
    assert load_setup(text.replace("scara.urdf", "gone.urdf")).robot.chain.names[0] == "shoulder"
    with pytest.raises(AirHockeyError, match="in a file"):
        load_setup(re.sub(r', "chain": .*', "}}", text))
    with pytest.raises(AirHockeyError, match="chain is damaged"):
        load_setup(text.replace('"sliding"', '"slides"'))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        ("# Größe\n" + CLEAN, "cp1252"),
        (CLEAN.replace("  ", "\t"), "utf-8"),
        (CLEAN.replace(" ", "\xa0"), "utf-8"),
        (CLEAN.upper(), "utf-8"),
        (CLEAN.replace(".", ","), "utf-8"),
        (
            "---\n\n" + CLEAN.replace("2.13", '"213e-2"  ') + "physics:\nrobot:\n  Base-X: -1.51",
            "utf-8",
        ),
    ],
)
def test_it_reads_the_same_however_it_was_saved(file, text, encoding):
    assert load_setup(file(text, encoding)) == SEVEN_FOOT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("table: {lenght: 2}", "unknown key 'lenght' in table; did you mean length?"),
        ("tabel: {length: 2}", "did you mean table?"),
        ("table:\nlength: 2", "indent it under table:"),
        ("table: {drag: 0.1}", "indent it under physics:"),
        ("robot: {colour: red}", "choose from: base_x"),
        ("table: {length: 2130}", "length is '2130', expected a number from 0.8 to 3 m"),
        ("robot: {base_yaw: 90}", "from -6.28 to 6.28 rad"),
        ("table: {width: .nan}", "width is"),
        ("table:\n  width:", "width is None"),
        ("table:\n  length: 2\n  length: 2", "length is given twice, again in line 3"),
        ("table: {length: 2}\ntable: {width: 1}", "table is given twice"),
        ("table: {length: 2, Length: 2.1}", "length is given twice"),
        ("table:\n  length:2", "with a space after the colon"),
        ("table: {width: 0.6, goal_width: 0.5}", "goal_width is 0.5 m, expected 0.0949 to 0.456"),
        ("robot: {kind: ur10}", "one of iiwa14, iiwa7, ur5e, gantry, urdf"),
        ("robot: {kind: urdf, urdf: a.urdf}", "needs the keys urdf, base_link, tip_link"),
        ("robot: {urdf: a.urdf}", "urdf needs `kind: urdf`"),
        ("robot: {posture: [0, 1]}", "posture has 2 numbers, expected 7"),
        ("format_version: 3", "this release reads 1 to 2"),
        ("driver: {kind: ur}", "driver is ur, but the setup's robot is the iiwa14"),
        ("driver: {kind: kuka}", "one of lbr, iiwa_ros2, ur, ros2_control"),
        ("driver: {rate_hz: 0.01}", "from 50 to 2000 Hz"),
        ("robot: {lag_ms: 20}", "indent it under driver:"),
        ("/**:\n  ros__parameters: {base_z: 0}", "unknown key '/**'"),
        ("#" * 200_000, "over the limit of 0.1 MB"),
        ("robot: {base_x: -2.4}", "the mallet's home is 67 mm out of reach"),
        ("robot: {base_x: -1.0, base_y: -1.38}", "the left post is [0-9]+ mm out of reach"),
        ("robot: {kind: ur5e, base_x: -1.9, upright: true}", "mm out of reach for this ur5e"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_setup_is_refused_with_its_cause(file, refused, text, cause):
    error = refused("evaluate", "--setup", file(text))
    assert cause in error or re.search(cause, error)


def test_an_unknown_name_is_answered_with_the_shipped_ones():
    with pytest.raises(AirHockeyError, match="challenge, darmstadt, gantry, tabletop, ur5e"):
        Controller("kalman", "ur5")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('<link name="stand"/>', '<xacro:include filename="a"/>', "run `xacro scara.urdf >"),
        ("0.45 0 0", "${upper} 0 0", "this is a xacro file"),
        ("0.45 0 0", "450 0 0", "elbow is at .* expected an origin within 10 m"),
        ('name="tool"', 'name="flange"', "unknown tip_link 'tool'; choose from: stand"),
        ('<parent link="quill"/>', '<parent link="tool"/>', "tool does not hang from stand"),
        ("prismatic", "planar", "lift is planar"),
        ('velocity="5"', 'velocity="0"', "elbow has the limits .* the speed 0"),
        ('<axis xyz="0 1 0"/>', '<axis xyz="0 0 0"/>', "elbow has the axis"),
        ('<axis xyz="0 1 0"/>', '<mimic joint="elbow"/>', "elbow mimics others in a circle"),
        ("</robot>", "", "not a valid URDF"),
        ("<robot ", '<!DOCTYPE a [<!ENTITY b "c">]><robot ', "DOCTYPE"),
    ],
)
def test_a_bad_urdf_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "scara.urdf").write_text(URDF.replace(old, new))
    with pytest.raises(AirHockeyError, match=cause):
        load_setup(shutil.copy(SCARA, tmp_path))


def test_an_arm_that_cannot_get_down_to_the_table_is_refused():
    setup = ROBOTS["scara"]
    with pytest.raises(AirHockeyError, match="home is 180 mm out of reach"):
        replace(setup, robot=replace(setup.robot, base_z=0.3)).check()
