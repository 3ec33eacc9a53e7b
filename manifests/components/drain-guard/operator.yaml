# These are the changes that the chart's drainGuard.enabled makes to the Deployment. Its template says why.
- {op: replace, path: /spec/replicas, value: 2}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: "--drain-guard=:9443"}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --drain-settle-time=10s}
- {op: add, path: /spec/template/spec/containers/0/args/-, value: --drain-timeout=5m}
- {op: add, path: /spec/template/spec/containers/0/env, value: [{name: TMPDIR, value: /dev/shm}]}
- {op: add, path: /spec/template/spec/containers/0/ports/-, value: {name: drain-guard, containerPort: 9443}}
- {op: add, path: /spec/template/spec/containers/0/lifecycle, value: {preStop: {sleep: {seconds: 5}}}}
