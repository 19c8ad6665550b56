"""From sensor samples to one table-frame sample per tick, and shot boundaries."""
