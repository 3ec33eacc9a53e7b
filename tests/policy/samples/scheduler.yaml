apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: true}
percentageOfNodesToScore: 50
profiles:
  - schedulerName: default-scheduler
  - schedulerName: packer
    percentageOfNodesToScore: 100
    plugins:
      multiPoint:
        enabled: [{name: NodeAffinity, weight: 7}, {name: TaintToleration}]
        disabled: [{name: ImageLocality}]
      score:
        enabled: [{name: NodeResourcesFit, weight: 5}]
        disabled: [{name: NodeResourcesBalancedAllocation}]
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: RequestedToCapacityRatio
            resources: [{name: cpu, weight: 3}, {name: memory}]
            requestedToCapacityRatio: {shape: [{utilization: 0, score: 0}, {utilization: 100, score: 10}]}
      - name: NodeResourcesBalancedAllocation
        args: {resources: [{name: cpu, weight: 1}]}
      - name: PodTopologySpread
        args:
          defaultingType: List
          defaultConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}]
      - name: InterPodAffinity
        args: {hardPodAffinityWeight: 9}
      - name: NodeAffinity
        args:
          addedAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [batch]}]}]
      - name: DefaultPreemption
        args: {minCandidateNodesAbsolute: 10}
