# Returns pods to the spot nodes that they prefer.
#
# Such pods fall back to on-demand nodes when spot capacity runs out, and never return.
# This acts on a preferred node affinity in the pod's own spec, such as:
#
#   preferredDuringSchedulingIgnoredDuringExecution:
#     - weight: 100
#       preference:
#         matchExpressions: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: back-to-spot
spec:
  schedule: "*/20 * * * *"
  # The operator also runs it once spot nodes have stopped joining, and when a pod has become old enough.
  runOnChange:
    enabled: true
    quietPeriod: 2m
  dryRun: true # Set to false when the reports show the moves that you want.
  strategies:
    nodeAffinity:
      required: false
      preferred: true
  # From 100 nodes up the scheduler scores only a sample, which may have no spot node.
  confidence: 60
  protect:
    # Spot capacity comes and goes. A pod that has just fallen back is left alone for a while.
    minPodAge: 1h
    # Pods with data stay on the nodes that last.
    claims: true
    localStorage: Data
  limits:
    perRun: 20
    perWorkload: 3
