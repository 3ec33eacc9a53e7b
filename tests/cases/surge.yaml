surge-keeps-an-only-replica-up:
  nodes: {a1: {taints: ["old:NoSchedule"]}, a2: {}}
  workloads:
    solo: {at: [a1]}
    web: {at: [a1, a1], budgets: [{maxUnavailable: 1}]}
    guarded: {at: [a1], budgets: [{minAvailable: 1}]}
    alone: {at: [a1], owner: {spec: {strategy: {type: Recreate}}}}
  policy: {strategies: {nodeTaints: {}}, surge: {enabled: true}}
  expect: {evictions: 4, placed: {solo: {a2: 1}, web: {a2: 2}}, ready: {solo: 1, web: 2}, untouched: [guarded]}

surge-meets-zero-budgets:
  nodes: {a1: {taints: ["old:NoSchedule"]}, a2: {}}
  workloads:
    count: {at: [a1, a1], budgets: [{minAvailable: 2}]}
    share: {at: [a1], budgets: [{minAvailable: 100%}]}
    none: {at: [a1], budgets: [{maxUnavailable: 0}]}
  policy: {strategies: {nodeTaints: {}}, surge: {enabled: true, allowZeroBudgets: true}}
  expect: {evictions: 4, ready: {count: 2, share: 1, none: 1}}

steer-packs-nodes-that-tie:
  nodes: {a1: {}, a2: {}, a3: {}, a4: {}}
  workloads:
    one: {at: [a1]}
    two: {at: [a2]}
    three: {at: [a3]}
  policy: {strategies: {underusedNodes: {low: {cpu: 20}}}, surge: {enabled: true}, steer: {enabled: true}}
  expect: {evictions: 2, ready: {one: 1, two: 1, three: 1}}

steer-past-a-roomier-node:
  about: A node of the same zone would mend only a part, and take a second move.
  nodes: {a1: {cpu: 32, memory: 128Gi}, a2: {cpu: 32, memory: 128Gi}, b1: {}}
  workloads:
    store: {at: [a1, a1], kind: StatefulSet}
    fill: {at: [b1], cpu: 3500m, memory: 14Gi, kind: Pod}
  policy: {strategies: {replicaSpread: {}}, steer: {enabled: true}}
  expect: {evictions: 1, placed: {store: {a: 1, b: 1}}}
