import pytest

from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.rules.outcomes import Outcome, judge
from airhockey_policy.rules.shot import Shot
from airhockey_policy.simulation.shots.sources import load_shots
from airhockey_policy.world import CHALLENGE
from support.setups import TABLE


# Figures of the paper's lists: shots, the first shot's y and vy, and the sums of x and vx.
@pytest.mark.parametrize(
    ("split", "count", "y", "vy", "sum_x", "sum_vx"),
    [
        ("calibration", 216, 0.256301689877, -0.233924809006, 115.232193, -477.089152),
        ("train", 900, -0.017476634449, 0.174766344488, 480.551668, -1990.244733),
        ("validation", 225, 0.017678126216, -0.176781262156, 120.240013, -497.956032),
        ("test", 225, -0.016924587689, 0.169245876892, 120.104840, -496.701503),
        ("principal", 225, -0.016847301000, 0.168473009999, 120.134863, -497.114990),
        ("noise", 225, -0.015411886588, 0.154118865883, 120.161218, -497.218055),
    ],
)
def test_splits_are_the_papers(split, count, y, vy, sum_x, sum_vx):
    shots = load_shots(split, CHALLENGE)
    assert (len(shots), shots[0].y, shots[0].vy) == (count, y, vy)
    assert sum(shot.x for shot in shots) == pytest.approx(sum_x, abs=1e-6)
    assert sum(shot.vx for shot in shots) == pytest.approx(sum_vx, abs=1e-6)


@pytest.mark.parametrize(
    ("puck", "touched", "step", "outcome"),
    [
        ((-0.98, 0.1, -1, 0, 0), True, 30, Outcome.CONCEDED),
        ((-1.2, 0.2, -12, 6, 0), True, 9, Outcome.CONCEDED),
        ((-0.8, 0.1, -2, 8, 300), True, 9, None),
        ((-0.5, 0, 0.2, 0, 0), True, 30, Outcome.RETURNED),
        ((-0.5, 0, 0.2, 0, 0), False, 30, None),
        ((-0.6, 0, 0.2, 0, 0), True, 30, None),
        ((-0.7, 0, 0.05, 0, 0), True, 30, Outcome.ARRESTED),
        ((-0.98, 0.2, -1, 0, 0), True, 30, Outcome.DEFLECTED),
        ((-0.98, 0.2, -1, 0, 0), False, 30, Outcome.MISSED),
        ((0.1, 0, 1, 0, 0), False, 30, Outcome.STOPPED),
        ((-0.7, 0, 0, 0.3, 0), True, 125, Outcome.TIMEOUT_AFTER_CONTACT),
        ((-0.7, 0, 0, 0.3, 0), False, 125, Outcome.TIMEOUT),
    ],
)
def test_outcome_rules(puck, touched, step, outcome):
    assert judge(puck, touched, step, TABLE) is outcome


@pytest.mark.parametrize(
    "content",
    [
        b"x,y,vx,vy\n0.5,0.1,-2,0.25\n",
        b"\xef\xbb\xbfX;Y;VX;VY\r\n\r\n0,5;0,1;-2;0,25\r\n;;;\r\n",
        b"My shots, take 2\n\nnote,vy,vx,y,x,spin\n=a,0.25,-2,0.1,0.5,\n# the end",
        "x (m)\ty (m)\tv_x [m/s]\tv_y [m/s]\r0.5\t0.1\t\u22122\t2.5e-1".encode("utf-16"),
        b'"x", "y", "vx", "vy",\n"0,5", "0,1", -2, 0.25,\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    (path := tmp_path / "shots.csv").write_bytes(content)
    assert load_shots(str(path), CHALLENGE) == [Shot(0.5, 0.1, -2.0, 0.25)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"x,y,vx,vy\n", "no rows"),
        (b"x,y,vx\n1,2,3", "no column vy"),
        (b"x,y,vx,vy\n0.5,0.1,fast,0", "line 2: vx is 'fast'"),
        (b"x,y,vx,vy\n0.5,nan,-2,0", "y is 'nan'"),
        (b"x,y,vx,vy\n0.5,0.1,-2", "vy is ''"),
        (b"x,y,vx,vy\n0,5,0,1,-2,0", "6 values under 4 headings"),
        (b"x,y,vx,vy\n500,0,-2,0", "x is 500"),
        (b"x,y,vx,vy\n0.5,0,-20,0", "speed is 20"),
        (b"x (mm),y,vx,vy\n0.5,0,-2,0", "is in mm"),
        (b"x,y,vx,vy,X\n0.5,0,-2,0,1", "twice"),
        (b"PK\x03\x04\0\0", "not a text file"),
        pytest.param(b"x,y,vx,vy\n" + b"0,0,-1,0\n" * 100_001, "limit of 100000", id="rows"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "shots.csv").write_bytes(content)
    with pytest.raises(AirHockeyError, match=cause):
        load_shots(str(path), CHALLENGE)


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#NAME?", "#WERT!", "#####"])
def test_a_spreadsheets_error_is_refused_and_not_skipped_as_a_comment(tmp_path, refused, error):
    (path := tmp_path / "shots.csv").write_text(f"x,y,vx,vy\n# fast\n{error},0,-2,0\n0.5,0,-2,0")
    assert f"line 3: x is '{error}'" in refused("evaluate", "--shots", path)
