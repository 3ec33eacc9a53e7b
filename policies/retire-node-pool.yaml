# Empties a node pool a few pods at a time, and names the pods that cannot leave it. Mark the pool first:
#
#   kubectl taint nodes -l pool=old resettle.dev/retiring:NoSchedule
#
# Unlike kubectl drain, it evicts no pod that would stay Pending.
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: retire-node-pool
spec:
  schedule: "*/10 * * * *"
  dryRun: true # Set to false when the reports show the moves that you want.
  strategies:
    nodeTaints:
      # No other taint moves a pod.
      include: [resettle.dev/retiring]
  protect:
    # emptyDir volumes with these names hold nothing that must be kept. Any other one on disk keeps its pod.
    disposableVolumes: [tmp, cache]
  limits:
    perNode: 10
  # Turn this on if an autoscaler adds the new pool's nodes only once a pod is Pending.
  autoscaler:
    enabled: false
