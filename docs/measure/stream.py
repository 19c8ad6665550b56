"""For docs/evidence/commands.md: `python docs/measure/stream.py [ticks|faults|play|points]`.

The arm's half drives the simulated controller on a clock of our own. Each figure is the worst of
Jazzy's controller and Humble's, whose clocks are 5 s behind ours and 1.7e9 s ahead.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "test"))

from airhockey_policy.arm.settings import ArmSettings
from support.clocked import Lab, behind

RATES = 100, 225, 500, 1000
RELEASES = {False: -5.0, True: 1.7e9}  # Whether it is Humble, and its clock's offset.
WILDEST = ArmSettings(40, 60, 0, 0, 1, 1)
LEFT, RIGHT = (-0.8, 0.45), (-0.8, -0.45)
# The rate and the filter of each column: none at each rate, then the LBR's and the UR's.
DRIVERS = [*((rate, 0) for rate in RATES), (100, 40), (500, 30)]
SHORT = 5, 9, 13, 17, 21, 25, 30, 45, 100, 300
FAULTS = {
    "Commands lost": ({"losing": True}, (20, 41, 62, 100, 300, 1000, 3000)),
    "Commands held up": ({"withholding": True}, SHORT),
    "The same, and nothing heard": ({"withholding": True, "driver_silent": True}, SHORT),
    "Joint states stop": ({"joints_silent": True}, (41, 62, 300)),
    "The manager pauses": ({"manager_paused": True}, (50, 50, 300)),
}


def labs(rate_hz, lag_ms=0.0, **options):
    for humble, offset in RELEASES.items():
        lab = Lab(setup=behind(rate_hz, lag_ms, humble), clock_offset=offset, **options)
        lab.driver.tripped = Unguarded(())
        yield lab.arm()


class Unguarded(np.ndarray):
    """A guard that never trips, so that each peak is seen whole."""

    def __new__(cls, shape):
        return np.zeros(shape, bool).view(cls)

    def __ior__(self, _):
        return self


def sweeps(lab, count):
    """Yield as the arm sets off across the table, each time from rest."""
    for number in range(count):
        if lab.state != "active":
            lab.run(2500)
            lab.arm()
        lab.run(700 + 7 * number, target=(LEFT, RIGHT)[number % 2])
        lab.target = (RIGHT, LEFT)[number % 2]
        yield number


def unevenness(lab):
    lab.tick_ms, found = 19.9, []
    for _ in sweeps(lab, 4):
        lab.run(420)
        found.append(lab.unevenness(200))
    return max(found)


def lag(lab):
    """The ms from a tick until the controller puts out its command, at full speed."""
    lab.tick_ms, found = 20, []
    for _ in sweeps(lab, 2):
        lab.run(500)
        motion = np.array([q[0] for _, q, _ in lab.motion[-round(0.4 / lab.driver.cycle) :]])
        times = 1000 * lab.driver.cycle * np.arange(len(lab.motion))[-len(motion) :]
        sign = np.sign(motion[-1] - motion[0])
        for ms, position, _ in lab.sent[-14:-6]:
            found.append(np.interp(sign * position[0], sign * motion, times) - ms + (ms - 3) % 20)
    return np.mean(found)


def peak(lab, fault, lengths):
    """The fastest cycle, in speed limits, with the fault at ever other moments of a sweep."""
    for number in sweeps(lab, len(lengths)):
        lab.run((60, 213, 131, 307)[number % 4])
        lab.run(lengths[number], **fault)
        lab.run(400)
    return np.abs(lab.speeds()).max()


def row(name, figures, digits=2):
    print(f"| {name} | {' | '.join(f'{figure:.{digits}f}' for figure in figures)} |", flush=True)


def ticks():
    for late in (0, 10):
        worst = [max(map(unevenness, labs(rate, jitter_ms=late))) for rate in RATES]
        row(f"Fastest cycle over its tick's mean, ticks up to {late} ms late", worst)
    pairs = [zip(labs(rate), labs(rate, receipts=False), strict=True) for rate in RATES]
    row("Added lag, ms", [max(lag(new) - lag(old) for new, old in pair) for pair in pairs], 1)


def faults(cases=FAULTS):
    for name, case in cases.items():
        row(name, [max(peak(lab, *case) for lab in labs(*driver)) for driver in DRIVERS])


def play():
    """The ms that a sweep takes, by how late receipts are and the mallet node is woken."""
    for receipts, node in ((0, 0), (5, 0), (15, 0), (0, 5), (15, 5)):
        figures = []
        for driver in DRIVERS:
            lab = next(labs(*driver))
            lab.late_receipts_ms, lab.late_node_ms, taken, slowest = receipts, node, [], []
            for _ in sweeps(lab, 6):
                start = lab.ms
                lab.run(420)
                cycles = round(0.2 / lab.driver.cycle)
                slowest.append(np.abs(lab.speeds()[-cycles:]).max(1).min())
                while abs(lab.kinematics.tip(lab.joints)[1]) < 0.4:
                    lab.run(2)
                taken.append(lab.ms - start)
            assert lab.state == "active", lab.reason
            figures.append(f"{np.mean(taken):.0f} ms, {min(slowest):.2f}")
        print(f"| receipts {receipts}, node {node} | {' | '.join(figures)} |", flush=True)


def points():
    """Without receipts: the fastest cycle in speed limits."""
    options = {"receipts": False, "gains": WILDEST, "jitter_ms": 10}
    played = [[lab.play(3) for lab in labs(*own, **options)] for own in DRIVERS]
    row("Play", [max(np.abs(lab.speeds()).max() for lab in pair) for pair in played])
    case = {"losing": True}, (20, 41, 62, 100)
    row("Commands lost", [max(peak(lab, *case) for lab in pair) for pair in played])


if __name__ == "__main__":
    for part in sys.argv[1:] or ("ticks", "faults", "play", "points"):
        globals()[part]()
