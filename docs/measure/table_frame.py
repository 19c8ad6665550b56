"""Whether the noise of a real table's motion capture would stop the arm.

python docs/measure/table_frame.py FOLDER_OF_BAGS
"""

import sys
from pathlib import Path

from rosbags.highlevel import AnyReader

from airhockey_policy.tracking.frames import FrameTree
from airhockey_policy.tracking.table_motion import LOOK_INTERVAL, TableMotion
from airhockey_policy.world import load_setup

tree, looks, stopped = FrameTree(), 0, 0
motion = TableMotion(tree, "Table", load_setup("darmstadt").table)
for bag in sorted(Path(sys.argv[1]).glob("*.bag")):
    with AnyReader([bag]) as reader:
        due = reader.start_time
        for connection, time, data in reader.messages():
            if time < due or b"Table" not in bytes(data):
                continue
            for stamped in reader.deserialize(data, connection.msgtype).transforms:
                tree.add(stamped, static=False)
            while due <= time:
                motion.look()
                due, looks, stopped = due + 1e9 * LOOK_INTERVAL, looks + 1, stopped + motion.moved
print(f"As one run of {looks * LOOK_INTERVAL:.0f} s: moved for {stopped * LOOK_INTERVAL:.2f} s")
