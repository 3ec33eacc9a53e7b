# Makes room for Pending pods, where the cluster has enough room but no single node has.
#
# It moves the fewest pods that let one run, and only if each of those will run elsewhere.
# A live run needs the right to patch pods and nodes. For the operator, set the chart's surge.enabled and steer.enabled.
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: make-room
spec:
  # Pods that finish free room too, and start no run.
  schedule: "*/10 * * * *"
  # The operator also runs it soon after the scheduler finds no node for a pod.
  runOnChange:
    enabled: true
  dryRun: true # Set to false when the reports show the moves that you want.
  strategies:
    pendingPods: {}
  surge:
    enabled: true
  # The scheduler prefers the node that has just lost a pod, so a soft taint keeps new pods off it.
  steer:
    enabled: true
  protect:
    # An emptyDir keeps its pod only where it may be the last copy of something.
    localStorage: Data
  limits:
    perRun: 50
