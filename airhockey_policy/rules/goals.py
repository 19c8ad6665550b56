"""The one rule for a goal, for the simulators, the referee, a game and the reports."""

from __future__ import annotations

from collections.abc import Sequence

from airhockey_policy.table.geometry import Point, Table

# A puck has vanished once it has been hidden for more ticks than this.
UNSEEN_TICKS = 3


def is_goal(puck: Sequence[float], table: Table, before: Sequence[float] | None = None) -> bool:
    """Whether the puck's centre has passed either goal line, between the posts.

    Behind the line nothing holds a fast puck in. So with the sample `before`, it also counts
    where the step between the two crossed the line.
    """
    x, y = puck[0], puck[1]
    depth = abs(x) - table.half_length
    if depth > 0 and before is not None and not table.between_posts(y):
        step = abs(x - before[0])
        y += (before[1] - y) * (depth / step if depth < step else 1.0)
    return bool(depth > 0 and table.between_posts(y))


def has_vanished_into_goal(last: Point, step: Point, mallet: Point | None, table: Table) -> bool:
    """A goal hides the puck from most trackers just before it is in.

    `step` is the puck's move in a tick when it was last seen. Our arm hides it too, so a puck
    that vanishes before our `mallet` is no goal.
    """
    (x, y), (dx, dy) = last, step
    if x < 0 and mallet and x > mallet[0] - table.reach / 2:
        return False
    steps = max(table.rim_x - abs(x), 0) / (abs(dx) + 1e-9)
    return bool(x * dx > 0 and steps <= UNSEEN_TICKS and table.between_posts(y + steps * dy))
