"""Identify a table on every other bag, and predict the paths in the rest. Then the other way."""

import argparse
from pathlib import Path

import numpy as np

from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.recording.identification.fit import identify
from airhockey_policy.recording.identification.prediction import errors_mm, free_flights
from airhockey_policy.recording.tracks import LARGEST_TABLE, each_track
from airhockey_policy.world import CHALLENGE, Setup


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", type=Path)
    parser.add_argument("--puck-frame", default="Puck")
    parser.add_argument("--table-frame", default="Table")
    options = parser.parse_args()
    frames = TopicOptions(puck_frame=options.puck_frame, table_frame=options.table_frame)
    tracks = list(each_track([options.bags], frames, lambda track: track.puck(LARGEST_TABLE), []))
    rows = []
    for fold in (0, 1):
        setup = identify(tracks[fold::2], CHALLENGE).setup
        flights = free_flights(tracks[1 - fold :: 2], setup)
        errors = errors_mm(flights, setup), errors_mm(flights, Setup(setup.table))
        rows += zip(*errors, (flight.bounced for flight in flights), strict=True)
    measured, default, bounced = np.array(rows).T
    for name, among in (("all", bounced >= 0), ("straight", bounced == 0), ("banked", bounced > 0)):
        figures = (
            f"{f.__name__} {f(measured[among]):.1f} mm against {f(default[among]):.1f}"
            for f in (np.median, np.mean)
        )
        print(f"{name}, {among.sum()} paths: {', '.join(figures)}")


if __name__ == "__main__":
    main()
