# Reports broken rules and uneven workloads. Start here.
#
# It says which pods are misplaced, which could move, and why the rest could not. It evicts nothing.
#
#   resettle plan --preset first-report                   # now, from your machine
#   resettle presets first-report | kubectl apply -f -    # once an hour; then: resettle report first-report
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: first-report
spec:
  schedule: "@hourly"
  dryRun: true
  strategies:
    # What the scheduler would refuse if it placed the pod today.
    nodeAffinity: {}
    podAffinity: {}
    podAntiAffinity: {}
    nodeTaints: {}
    # Spread, whether a workload requires it, prefers it or says nothing.
    topologySpread:
      soft: true
    replicaSpread: {}
  protect:
    # An emptyDir keeps its pod only where it may be the last copy of something.
    localStorage: Data
