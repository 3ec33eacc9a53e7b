apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
nodeSelector: pool in (old,new),!frozen
maxNoOfPodsToEvictPerNode: 2
maxNoOfPodsToEvictPerNamespace: 0
maxNoOfPodsToEvictTotal: 9
gracePeriodSeconds: 60
metricsProviders:
  - source: Prometheus
    prometheus:
      url: http://prometheus.example:9090
      authToken: {secretReference: {namespace: monitoring, name: reader}}
profiles:
  - name: placement
    pluginConfig:
      - name: DefaultEvictor
        args:
          nodeFit: true
          nodeSelector: pool=new
          labelSelector: {matchLabels: {movable: "y"}, matchExpressions: null}
          namespaceLabelSelector: {matchExpressions: [{key: team, operator: Exists, values: null}]}
          priorityThreshold: {name: important, value: null}
          minReplicas: 3
          minPodAge: 1h30m0s
          noEvictionPolicy: Mandatory
          podProtections:
            defaultDisabled: [PodsWithLocalStorage]
            extraEnabled: [PodsWithPVC, PodsWithoutPDB, PodsWithResourceClaims]
            config: {PodsWithPVC: {protectedStorageClasses: [{name: fast}]}}
      - name: RemovePodsViolatingTopologySpreadConstraint
        args: {constraints: [ScheduleAnyway], namespaces: {include: [shop]}, labelSelector: {matchLabels: {tier: web}}}
      - name: RemovePodsViolatingNodeAffinity
        args: {nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]}
      - name: RemovePodsViolatingInterPodAffinity
      - name: RemovePodsViolatingInterPodAntiAffinity
        args: null
      - name: RemovePodsViolatingNodeTaints
        args: {includePreferNoSchedule: true, includedTaints: [retiring, pool=old]}
      - name: RemoveDuplicates
        args: {excludeOwnerKinds: [StatefulSet], namespaces: {exclude: [kube-system], include: null}}
      - name: LowNodeUtilization
        args:
          thresholds: {MetricResource: 10}
          targetThresholds: {MetricResource: 5.5}
          useDeviationThresholds: true
          numberOfNodes: 2
          evictionLimits: {node: 1}
          evictableNamespaces: {exclude: [db]}
          metricsUtilization: {source: Prometheus, prometheus: {query: node_load}}
    plugins:
      balance:
        enabled: [RemovePodsViolatingTopologySpreadConstraint, RemoveDuplicates, LowNodeUtilization]
        disabled: null
      deschedule:
        enabled:
          - RemovePodsViolatingNodeAffinity
          - RemovePodsViolatingInterPodAffinity
          - RemovePodsViolatingInterPodAntiAffinity
          - RemovePodsViolatingNodeTaints
      filter: {enabled: [DefaultEvictor]}
      preevictionfilter: {enabled: [DefaultEvictor], disabled: null}
      presort: {enabled: null, disabled: null}
      sort: null
  - name: cleaning
    pluginConfig:
      - name: DefaultEvictor
        args: {nodeFit: true, evictFailedBarePods: true, ignorePvcPods: true, podProtections: {}}
      - name: HighNodeUtilization
        args: {thresholds: {cpu: 20}, evictionModes: [OnlyThresholdingResources]}
      - name: PodLifeTime
        args:
          maxPodLifeTimeSeconds: 5400
          states: [Pending]
          conditions: [{reason: PodCompleted, status: "True", minTimeSinceLastTransitionSeconds: 61}]
          exitCodes: [137]
          ownerKinds: {include: [Job]}
          includingInitContainers: true
          includingEphemeralContainers: true
      - name: RemovePodsHavingTooManyRestarts
        args: {podRestartThreshold: 7, includingInitContainers: true, states: [CrashLoopBackOff]}
      - name: RemoveFailedPods
        args:
          minPodLifetimeSeconds: 0
          reasons: [Evicted]
          exitCodes: [1]
          excludeOwnerKinds: [Job]
          includingInitContainers: true
    plugins:
      balance: {enabled: [HighNodeUtilization]}
      deschedule: {enabled: [PodLifeTime, RemovePodsHavingTooManyRestarts, RemoveFailedPods]}
      preEvictionFilter: {enabled: [DefaultEvictor]}
