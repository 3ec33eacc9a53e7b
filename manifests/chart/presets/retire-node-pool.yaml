# Empties a tainted node pool, and names the pods that cannot leave it.
#
#   kubectl taint nodes -l pool=old resettle.dev/retiring:NoSchedule
#
# Unlike kubectl drain, it evicts no pod that would stay Pending. An only replica stays unless it can surge.
# To take such pods down while they move, add --allow-downtime.
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: retire-node-pool
spec:
  schedule: "*/10 * * * *"
  # The operator also runs it soon after a node gets the taint, and when a new node has room for the pods that stayed.
  runOnChange:
    enabled: true
  dryRun: true # Set to false when the reports show the moves that you want.
  strategies:
    nodeTaints:
      # No other taint moves a pod.
      include: [resettle.dev/retiring]
  protect:
    # An emptyDir keeps its pod only where it may be the last copy of something.
    localStorage: Data
    # The nodes are to be empty, so young pods and those such as CoreDNS move too.
    minPodAge: 0s
    systemCritical: false
  surge:
    # The extra pod meets a budget such as minAvailable: 1 on an only replica.
    allowZeroBudgets: true
  # Turn this on if an autoscaler adds the new pool's nodes only once a pod is Pending.
  autoscaler:
    enabled: false
    # And this, if it adds them in every zone. Pods with a zonal volume then wait for a node too.
    everyZone: false
