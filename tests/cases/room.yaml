room-for-a-large-pod:
  nodes: {a1: {}, a2: {}}
  workloads:
    web: {at: [a1, a2], cpu: 1500m}
    left: {at: [a1], cpu: 700m}
    right: {at: [a2], cpu: 700m}
    large: {at: ["-"], cpu: 2200m}
  defaults: true
  policy: &room {strategies: {pendingPods: {minWait: 0s}}, steer: {enabled: true}}
  expect: {evictions: 1, placed: {left: {a2: 1}}, untouched: [web, right]}

room-for-a-moved-pod-and-then-for-gpus:
  nodes:
    a1: {resources: {gpu.example/v1: "4"}}
    a2: {resources: {gpu.example/v1: "3"}}
    a3: {resources: {gpu.example/v1: "1"}}
  workloads:
    serve: {at: [a1], container: {resources: {limits: {gpu.example/v1: "3"}, requests: {gpu.example/v1: "3"}}}}
    single: {at: [a2], container: {resources: {limits: {gpu.example/v1: "1"}, requests: {gpu.example/v1: "1"}}}}
    train: {at: ["-"], container: {resources: {limits: {gpu.example/v1: "4"}, requests: {gpu.example/v1: "4"}}}}
  defaults: true
  policy: *room
  expect: {evictions: 2, placed: {single: {a3: 1}, serve: {a2: 1}}}
