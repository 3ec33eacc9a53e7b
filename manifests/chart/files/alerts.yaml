groups:
  - name: resettle
    rules:
      - alert: ResettleNoLeader
        expr: max(resettle_leader) == 0 or absent(resettle_leader)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of resettle leads, so no policy runs.
          description: Check that its pod is up, and look in its log for errors about the Lease.
      - alert: ResettlePolicyInvalid
        expr: min by (policy) (resettle_policy_ready) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The policy {{ $labels.policy }} is not valid, or needs a right that the operator lacks.
          description: Its Ready condition names the cause.
      - alert: ResettleRightUnconfined
        expr: max by (feature) (resettle_right_unconfined) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The operator's right to patch, for {{ $labels.feature }}, is not proven to be confined.
          description: Its log names the cause. Restore the ValidatingAdmissionPolicy resettle-{{ $labels.feature }} and its binding, or take the right away.
      - alert: ResettleDrainGuardDown
        expr: max(resettle_drain_guard_down) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica's drain guard lets every eviction through, so a drain can cause downtime.
          description: Its log and its route /readyz name the cause.
      - alert: ResettleRunHalted
        expr: sum by (policy) (increase(resettle_runs_total{result="Halted"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A run of {{ $labels.policy }} halted, because it was unsafe to go on.
          description: A replacement may be Pending or not Ready. See `resettle report {{ $labels.policy }}`.
      - alert: ResettleWorkloadsDamaged
        expr: max by (policy) (resettle_damaged_workloads) > 0
        labels: {severity: warning}
        annotations:
          summary: A move under {{ $labels.policy }} has damaged a workload.
          description: Its replacement is missing, Pending or not Ready. `resettle plan` names it, and the cause.
      - alert: ResettleNoProgress
        expr: max by (policy) (resettle_no_progress) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The policy {{ $labels.policy }} has work left, and its runs move nothing.
          description: Waiting will not free its pods. `resettle report {{ $labels.policy }}` says what would.
      - alert: ResettleRunsFailing
        expr: |
          sum by (policy) (increase(resettle_runs_total{result="Failed"}[1h])) > 0
          unless on (policy) time() - resettle_last_success_timestamp_seconds < 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Runs of {{ $labels.policy }} fail, and none has completed in the last hour.
          description: Its LastRunSucceeded condition names the cause, such as a missing permission.
      - alert: ResettleRunsMissed
        expr: sum by (policy) (increase(resettle_missed_runs_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: A scheduled run of {{ $labels.policy }} was skipped.
          description: The operator was down, or busy with another run, for longer than startingDeadline.
      - alert: ResettleEvictionErrors
        expr: sum(increase(resettle_evictions_total{result=~"error|unknown"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Evictions have ended in an error, or got no answer.
          description: Check the API server, and the webhooks that admit evictions.
      - alert: ResettlePredictionsMissing
        expr: |
          sum(increase(resettle_landings_total{result="no_better"}[1d])) >= 3
          and sum(increase(resettle_landings_total{result="no_better"}[1d]))
            > 0.2 * sum(increase(resettle_landings_total[1d]))
        labels: {severity: info}
        annotations:
          summary: More than a fifth of the replacements landed on a node that is no better.
          description: The scheduler may be configured otherwise than the policy's `scheduler` section says, or its `confidence` is low.
