# A real table at TU Darmstadt, with the default robot: what `airhockey identify` makes of the
# recordings in github.com/mrdinghr/air-hockey. See docs/evidence/real-tables.md.
format_version: 2
table:
  length: 1.953
  width: 1.04
physics:
  drag: 0.112
  dry_drag: 0.017
  rim_restitution: 0.808
  rim_glide: 0.764
