# Pods that prefer spot nodes fall back to on-demand ones when spot capacity runs out, and never return.
# This moves them back once there is room. It acts on a preferred node affinity in the pod's own spec, such as:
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
  dryRun: true # Set to false when the reports show the moves that you want.
  strategies:
    nodeAffinity:
      required: false
      preferred: true
  protect:
    # Spot capacity comes and goes. A pod that has just fallen back is left alone for a while.
    minPodAge: 1h
    # Pods with data stay on the nodes that last.
    claims: true
  limits:
    perRun: 20
    perWorkload: 3
