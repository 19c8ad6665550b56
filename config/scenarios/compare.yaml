# Is a new model as good as the shipped one, on the same shots? It needs no ROS.
#     airhockey test compare model:=mine.onnx setup:=lab.yaml
format_version: 1
needs: [model]
arguments: {shots: wild_validation, count: 200, blackout_ms: 400, noise_mm: 5}
cases:
  - name: shipped
    mode: offline
    arguments: {model: k0_keeper}
    expect: {max_stops: 0}
  - name: new
    mode: offline
    expect: {no_fewer_saves_than: shipped, max_stops: 0, max_broken_constraints: 0, max_latency_ms: 20}
