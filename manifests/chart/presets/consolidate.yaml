# Empties underused nodes, so that an autoscaler or you can remove them.
#
# The default scheduler prefers empty nodes, so this steers the pods away from them with a soft taint.
# A live run needs the right to patch pods and nodes. For the operator, set the chart's surge.enabled and steer.enabled.
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: consolidate
spec:
  schedule: "0 2 * * *"
  timeZone: UTC
  dryRun: true # Set to false when the reports show the moves that you want.
  strategies:
    underusedNodes:
      low: {cpu: 35, memory: 35}
    # These move no pod. They keep packing from gathering replicas in one zone, or going against their own rules.
    replicaSpread:
      startsMoves: false
    topologySpread:
      startsMoves: false
      soft: true
    podAntiAffinity:
      startsMoves: false
      preferred: true
  surge:
    enabled: true
  steer:
    enabled: true
  protect:
    # A new node is underused at first.
    minPodAge: 30m
    # An emptyDir keeps its pod only where it may be the last copy of something.
    localStorage: Data
  limits:
    perRun: 100
