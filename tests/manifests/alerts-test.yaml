# For `promtool test rules`. Each series has one value a minute.
rule_files: [../../manifests/chart/files/alerts.yaml]
tests:
  - name: a healthy operator, with one failure that a retry mended
    interval: 1m
    input_series:
      - {series: 'resettle_leader{pod="a"}', values: 1+0x40}
      - {series: 'resettle_leader{pod="b"}', values: 0+0x40}
      - {series: 'resettle_policy_ready{policy="p"}', values: 1+0x40}
      - {series: 'resettle_damaged_workloads{policy="p"}', values: 1+0x30 0+0x10}
      - {series: 'resettle_drain_guard_down{pod="a"}', values: 1 1 0+0x38}
      - {series: 'resettle_no_progress{policy="p"}', values: 1+0x30 0+0x10}
      # One check came just before the API server began to enforce a new policy.
      - {series: 'resettle_right_unconfined{feature="surge"}', values: 0+0x38 1 0}
      - {series: 'resettle_runs_total{policy="p",result="Halted"}', values: 0+0x40}
      - {series: 'resettle_runs_total{policy="p",result="Failed"}', values: 0 1+0x40}
      - {series: 'resettle_last_success_timestamp_seconds{policy="p"}', values: 120+0x40}
      - {series: 'resettle_missed_runs_total{policy="p"}', values: 0+0x40}
      - {series: 'resettle_evictions_total{result="refused"}', values: 0+1x40}
      # Half land on another good node than the predicted one, and a tenth on one that is no better.
      - {series: 'resettle_predictions_total{result="held"}', values: 0+5x40}
      - {series: 'resettle_predictions_total{result="missed"}', values: 0+5x40}
      - {series: 'resettle_landings_total{result="better"}', values: 0+9x40}
      - {series: 'resettle_landings_total{result="no_better"}', values: 0+1x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 39m, exp_samples: []}
  - name: no operator
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: [{labels: '{alertname="ResettleNoLeader"}', value: 1}]
  - name: everything wrong
    interval: 1m
    input_series:
      - {series: resettle_leader, values: 0+0x90}
      - {series: 'resettle_policy_ready{policy="p"}', values: 0+0x90}
      - {series: 'resettle_right_unconfined{feature="surge"}', values: 1+0x90}
      - {series: 'resettle_right_unconfined{feature="steer"}', values: 0+0x90}
      - {series: resettle_drain_guard_down, values: 1+0x90}
      - {series: 'resettle_damaged_workloads{policy="p"}', values: 1+0x90}
      - {series: 'resettle_no_progress{policy="p"}', values: 1+0x90}
      - {series: 'resettle_runs_total{policy="p",result="Halted"}', values: 0+0x60 1+0x30}
      - {series: 'resettle_runs_total{policy="p",result="Failed"}', values: 0+1x90}
      - {series: 'resettle_last_success_timestamp_seconds{policy="p"}', values: 0+0x90}
      - {series: 'resettle_missed_runs_total{policy="p"}', values: 0+0x60 1+0x30}
      - {series: 'resettle_evictions_total{result="unknown"}', values: 0+0x60 1+0x30}
      - {series: 'resettle_landings_total{result="better"}', values: 0+3x90}
      - {series: 'resettle_landings_total{result="no_better"}', values: 0+1x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="ResettleNoLeader"}', value: 1}
          - {labels: '{alertname="ResettlePolicyInvalid"}', value: 1}
          - {labels: '{alertname="ResettleRightUnconfined"}', value: 1}
          - {labels: '{alertname="ResettleDrainGuardDown"}', value: 1}
          - {labels: '{alertname="ResettleRunHalted"}', value: 1}
          - {labels: '{alertname="ResettleWorkloadsDamaged"}', value: 1}
          - {labels: '{alertname="ResettleNoProgress"}', value: 1}
          - {labels: '{alertname="ResettleRunsFailing"}', value: 1}
          - {labels: '{alertname="ResettleRunsMissed"}', value: 1}
          - {labels: '{alertname="ResettleEvictionErrors"}', value: 1}
          - {labels: '{alertname="ResettlePredictionsMissing"}', value: 1}
