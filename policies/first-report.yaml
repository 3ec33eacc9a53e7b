# Start here. Once an hour it reports which pods are misplaced, which could move, and why the rest could not.
# It evicts nothing.
#
#   resettle plan --policy first-report.yaml      # now, from your machine
#   kubectl apply -f first-report.yaml            # on the schedule; then: resettle report first-report
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: first-report
spec:
  schedule: "@hourly"
  dryRun: true
  # Hard rules only: what the scheduler would refuse if it placed the pod today.
  strategies:
    topologySpread: {}
    nodeAffinity: {}
    podAffinity: {}
    podAntiAffinity: {}
    nodeTaints: {}
