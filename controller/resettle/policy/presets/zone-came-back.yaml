# Spreads replicas out again after a zone's outage.
#
# When a zone fails, its pods stay where they fled to, and the next outage takes more of them.
# This needs no spread constraint in the workloads. As an object in the cluster, it runs at night.
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: zone-came-back
spec:
  schedule: "*/30 1-5 * * *"
  timeZone: UTC
  dryRun: true # Set to false when the reports show the moves that you want.
  strategies:
    replicaSpread: {}
    # For the workloads that have rules of their own.
    topologySpread:
      soft: true
    podAntiAffinity:
      preferred: true
  # A move may miss where nodes tie, or where the scheduler scores only a sample of them.
  confidence: 60
  scope:
    namespaces:
      exclude: [kube-system]
  protect:
    # Pods that have only just been replaced may mean that the outage is not over.
    minPodAge: 30m
    # An emptyDir keeps its pod only where it may be the last copy of something.
    localStorage: Data
  limits:
    perRun: 50
    maxInFlight: 3
