# Every field of the first release. Never edit this file: it must open in every later one.
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: everything
spec:
  schedule: "*/30 1-5 * * MON-FRI"
  timeZone: Europe/Berlin
  suspend: true
  dryRun: false
  startingDeadline: 20m
  maxRunDuration: 1h30m
  waitTimeout: 90s
  gracePeriodSeconds: 45
  historyLimit: 9
  allowUnpredictable: true
  strategies:
    topologySpread:
      hard: false
      soft: true
      scope:
        namespaces: {include: [shop]}
        pods: {matchLabels: {tier: web}}
    nodeAffinity: {required: false, preferred: true}
    podAffinity: {}
    podAntiAffinity: {preferred: true}
    nodeTaints: {preferNoSchedule: true, include: [retiring, pool=old], exclude: [example.com/gpu], systemTaints: true}
    duplicates: {excludeOwnerKinds: [StatefulSet]}
    overloadedNodes:
      low: {MetricResource: 10}
      high: {MetricResource: 12.5}
      deviation: true
      minUnderusedNodes: 2
      perNode: 4
      source: Prometheus
      query: node_load
    underusedNodes: {low: {cpu: 20, example.com/gpu: 1}, minUnderusedNodes: 3, onlyPodsRequesting: true}
    podLifetime:
      maxAge: 7d
      states: [Running]
      conditions: [{type: Ready, status: "False", reason: ContainersNotReady, minAge: 1h}]
      exitCodes: [137]
      ownerKinds: [ReplicaSet]
      excludeOwnerKinds: [Job]
      initContainers: true
      ephemeralContainers: true
    restarts: {threshold: 50, states: [CrashLoopBackOff], initContainers: true}
    failedPods: {minAge: 2h, reasons: [Evicted], exitCodes: [1], excludeOwnerKinds: [Job], initContainers: true}
  scope:
    namespaces:
      exclude: [kube-system]
      matchLabels: {team: shop}
      matchExpressions: [{key: frozen, operator: DoesNotExist}]
    pods:
      matchExpressions: [{key: version, operator: NotIn, values: ["1.10", "no", "y", "1e3"]}]
    nodes: {matchLabels: {pool: old}}
    destinations: {matchLabels: {pool: new}}
  protect:
    minPodAge: 10m
    allowOwnerKinds: [Job]
    systemCritical: false
    priorityThreshold: {value: 1000}
    localStorage: Any
    disposableVolumes: [tmp]
    claims: true
    storageClasses: [fast]
    resourceClaims: true
    withoutBudget: true
    minReplicas: 2
    onlyReplica: false
    failedBarePods: false
  limits: {perRun: 30, perNode: 5, perNamespace: 10, perWorkload: 2, maxInFlight: 2, maxFailures: 1, maxUnreadyNodes: 3}
  profiles:
    - name: batch
      strategies: {failedPods: {}}
      scope: {namespaces: {include: [batch]}}
      protect: {priorityThreshold: {className: important}}
  autoscaler: {enabled: true, waitTimeout: 20m}
  scheduler:
    profiles:
      - schedulerName: packer
        scoresKnown: false
        scoringStrategy:
          type: RequestedToCapacityRatio
          resources: {cpu: 2, memory: 1}
          shape: [{utilization: 0, score: 0}, {utilization: 100, score: 10}]
        balancedResources: [cpu]
        weights:
          taintToleration: 1
          nodeAffinity: 3
          podTopologySpread: 4
          interPodAffinity: 5
          nodeResourcesFit: 6
          nodeResourcesBalancedAllocation: 0
          imageLocality: 0
        defaultConstraints:
          - topologyKey: topology.kubernetes.io/zone
            maxSkew: 2
            whenUnsatisfiable: DoNotSchedule
            minDomains: 2
            nodeAffinityPolicy: Ignore
            nodeTaintsPolicy: Honor
        hardPodAffinityWeight: 5
        ignorePreferredTermsOfExistingPods: true
        percentageOfNodesToScore: 100
        nodeSelector: {pool: [old, new]}
  prometheus:
    url: https://prometheus.example:9090/prefix
    tokenSecret: {namespace: monitoring, name: reader, key: token}
  backOff: {initial: 2h, max: 3d}
  advice: {disabled: [NoSpread]}
