format_version: 1
arguments: {model: k0_keeper, shots: wild_test}
cases:
  - name: long blackout
    mode: sim
    arguments: {count: 20, blackout_ms: 400}
    expect: {min_save_rate: 0.9, max_stops: 0, max_broken_constraints: 0, max_latency_ms: 20}
  - name: the driver dies
    mode: hil
    actions:
      - {at_shot: 2, after_s: 0.3, do: cut_joint_states, expect: {state: stopped, within_ms: 250}}
