# What to pass before the first game. THE REAL ARM MOVES, slowly, each time that you arm it.
# Keep the table empty until the last case, which asks for the puck.
#     airhockey test commissioning setup:=lab.yaml puck_topic:=/vrpn_mocap/puck/pose calibration:=table.json
format_version: 1
arguments: {model: k0_keeper, shots: wild_validation, arm: real, speed_scale: 0.2}
cases:
  - name: the setup can be defended
    mode: offline
    arguments: {count: 30, blackout_ms: 200, noise_mm: 2}
    expect: {min_save_rate: 0.9, max_stops: 0, max_broken_constraints: 0}

  - name: the arm follows
    mode: hil
    arguments: {puck: sim, count: 3}
    expect: {max_stops: 0, max_broken_constraints: 0, max_latency_ms: 20}

  - name: the arm stops
    mode: hil
    arguments: {puck: sim}
    actions:
      - {at_shot: 1, after_s: 0.2, do: cut_sensor, expect: {puck: hidden, state: active, within_ms: 200}}
      - {do: restore_sensor}
      - {at_shot: 2, after_s: 0.3, do: stop, expect: {state: stopped, within_ms: 100}}
      - {after_s: 1, do: arm, expect: {state: active, within_ms: 60000}}
      - {at_shot: 3, after_s: 0.3, do: cut_joint_states, expect: {state: stopped, reason: stale, within_ms: 250}}
    expect: {max_stops: 0}

  - name: the sensor sees the puck (lay it on the table now)
    mode: hil
    arguments: {arm: sim, puck: real}
    actions:
      - {do: wait, expect: {puck: visible, within_ms: 30000}}
