# After a zone fails and returns, its pods stay where they fled to, and the next outage takes more of them.
# This spreads them out again, at night.
apiVersion: resettle.dev/v1alpha1
kind: DeschedulerPolicy
metadata:
  name: zone-came-back
spec:
  schedule: "*/30 1-5 * * *"
  timeZone: UTC
  dryRun: true # Set to false when the reports show the moves that you want.
  strategies:
    topologySpread:
      # A hard constraint leaves pods Pending during an outage, so most workloads use ScheduleAnyway.
      soft: true
    podAntiAffinity:
      preferred: true
  scope:
    namespaces:
      exclude: [kube-system]
  protect:
    # Pods that have only just been replaced may mean that the outage is not over.
    minPodAge: 30m
  limits:
    perRun: 50
    maxInFlight: 3
