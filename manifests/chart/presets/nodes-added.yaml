# Moves load from the fullest nodes onto new, empty ones.
#
# The scheduler gives a new node only new pods, so the old nodes stay as full as they were.
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: nodes-added
spec:
  schedule: "@hourly"
  # The operator also runs it once nodes have stopped joining.
  runOnChange:
    enabled: true
    quietPeriod: 2m
  dryRun: true # Set to false when the reports show the moves that you want.
  strategies:
    overloadedNodes:
      # In points of requested cpu and memory, under and over the nodes' mean.
      deviation: true
      excludeTaintedFromMean: true
      low: {cpu: 5, memory: 5}
      high: {cpu: 10, memory: 10}
  # A move may miss where nodes tie, or where the scheduler scores only a sample of them.
  confidence: 60
  scope:
    namespaces:
      exclude: [kube-system]
  protect:
    # An emptyDir keeps its pod only where it may be the last copy of something.
    localStorage: Data
  limits:
    perRun: 50
    maxInFlight: 3
