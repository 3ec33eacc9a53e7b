# Generated from the Python models by `make manifests`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deschedulerpolicies.resettle.dev
  labels:
    app.kubernetes.io/name: resettle
spec:
  group: resettle.dev
  scope: Cluster
  names:
    kind: DeschedulerPolicy
    plural: deschedulerpolicies
    singular: deschedulerpolicy
    shortNames:
    - dpol
    categories:
    - resettle
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Schedule
      type: string
      jsonPath: .spec.schedule
    - name: Time Zone
      type: string
      jsonPath: .spec.timeZone
      priority: 1
    - name: Suspend
      type: boolean
      jsonPath: .spec.suspend
      priority: 1
    - name: Dry Run
      type: boolean
      jsonPath: .spec.dryRun
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: State
      type: string
      jsonPath: .status.state
    - name: Done
      type: integer
      jsonPath: .status.progress.done
    - name: Under Way
      type: integer
      jsonPath: .status.progress.underWay
    - name: Planned
      type: integer
      jsonPath: .status.progress.planned
    - name: Last Run
      type: date
      jsonPath: .status.lastRun.startedAt
    - name: Result
      type: string
      jsonPath: .status.lastRun.result
    - name: Moves
      type: integer
      jsonPath: .status.lastRun.summary.moves
    - name: Blocked
      type: integer
      jsonPath: .status.lastRun.summary.blocked
    - name: Next Run
      type: string
      jsonPath: .status.nextRunTime
    - name: Pending Run
      type: string
      jsonPath: .status.pendingRun.time
      priority: 1
    - name: Frozen Until
      type: string
      jsonPath: .status.freeze.until
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Says which misplaced pods resettle moves, and when.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              schedule:
                description: Five-field cron, or a macro such as @hourly. With none, only a request or runOnChange starts
                  a run.
                type: string
                pattern: ^\s*(@hourly|@daily|@midnight|@weekly|@monthly|@yearly|@annually|[-0-9A-Za-z*?,/#]+(\s+[-0-9A-Za-z*?,/#]+){4})\s*$
              timeZone:
                description: The time zone of the schedule, the windows and the freezes, such as Europe/Berlin.
                type: string
                pattern: ^[A-Z][-+A-Za-z0-9_]{0,30}(/[A-Za-z][-+A-Za-z0-9_]{0,30}){0,2}$
                default: UTC
              runOnChange:
                description: Whether changes in the cluster start a run, beside the schedule.
                type: object
                properties:
                  enabled:
                    description: Also run soon after a change that concerns the strategies, and when a pod that only had to
                      wait may move.
                    type: boolean
                    default: false
                    nullable: true
                  quietPeriod:
                    description: How long such changes must have been quiet.
                    type: string
                    pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                    default: 30s
                    nullable: true
              windows:
                description: With any, moves start only while one is open.
                type: array
                maxItems: 32
                items:
                  type: object
                  properties:
                    schedule:
                      description: When the window opens, as five-field cron in the policy's timeZone.
                      type: string
                      pattern: ^\s*(@hourly|@daily|@midnight|@weekly|@monthly|@yearly|@annually|[-0-9A-Za-z*?,/#]+(\s+[-0-9A-Za-z*?,/#]+){4})\s*$
                    duration:
                      description: How long it stays open.
                      type: string
                      pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                  required:
                  - schedule
                  - duration
                nullable: true
              freezes:
                description: No move starts during any of these, even in a window.
                type: array
                maxItems: 64
                items:
                  type: object
                  properties:
                    schedule:
                      description: When a freeze that recurs begins, as five-field cron in the policy's timeZone.
                      type: string
                      pattern: ^\s*(@hourly|@daily|@midnight|@weekly|@monthly|@yearly|@annually|[-0-9A-Za-z*?,/#]+(\s+[-0-9A-Za-z*?,/#]+){4})\s*$
                      nullable: true
                    duration:
                      description: How long it lasts each time.
                      type: string
                      pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                      nullable: true
                    from:
                      description: When a single freeze begins, such as 2027-11-25T00:00:00Z. With no offset, it is in the
                        policy's timeZone.
                      type: string
                      pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[-+][0-9]{2}:?[0-9]{2})?$
                      nullable: true
                    until:
                      description: When it ends.
                      type: string
                      pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[-+][0-9]{2}:?[0-9]{2})?$
                      nullable: true
                  x-kubernetes-validations:
                  - rule: has(self.schedule) == has(self.duration) && has(self.from) == has(self.until) && has(self.schedule)
                      != has(self.from)
                    message: set either schedule and duration, or from and until
                nullable: true
              suspend:
                description: Starts no run, and stops a live one before its next eviction.
                type: boolean
                default: false
              dryRun:
                description: Report, and evict nothing.
                type: boolean
                default: true
              startingDeadline:
                description: A run that could not start on time still starts, once, if it is no later than this.
                type: string
                pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                default: 10m
              maxRunDuration:
                description: The operator starts no eviction once a run has lasted this long. No run waits longer for another
                  to end.
                type: string
                pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                default: 1h
              waitTimeout:
                description: How long a replacement may take to become Ready, from when the original is gone.
                type: string
                pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                default: 5m
              settleTime:
                description: How long a workload's first replacement must stay Ready before it loses another pod. At most
                  waitTimeout.
                type: string
                pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                default: 30s
              gracePeriodSeconds:
                description: Overrides the evicted pods' own terminationGracePeriodSeconds.
                type: integer
                minimum: 1
                maximum: 2147483647
              historyLimit:
                description: How many DeschedulerRun objects to keep of runs that evicted, and how many of the others.
                type: integer
                minimum: 1
                maximum: 100
                default: 5
              moveRetention:
                description: How long a PodMove is kept. One that later runs need, as for a back-off, stays for as long as
                  they do.
                type: string
                pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                default: 14d
              events:
                description: What a workload's events tell of the pods that stay.
                type: object
                properties:
                  whyPodsStay:
                    description: After a live run, post an event on each workload whose misplaced pods stay, and on one that
                      is backed off.
                    type: boolean
                    default: true
                    nullable: true
                  inDryRuns:
                    description: Post those events after the operator's dry runs too.
                    type: boolean
                    default: false
                    nullable: true
                  perRun:
                    description: The most such events in a run. The namespaces take turns.
                    type: integer
                    minimum: 1
                    maximum: 1000
                    default: 100
                    nullable: true
              strategies:
                description: Naming a strategy turns it on.
                type: object
                properties:
                  topologySpread:
                    description: Evens out pods whose topology spread constraints no longer hold.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      hard:
                        description: Enforce DoNotSchedule constraints.
                        type: boolean
                        default: true
                        nullable: true
                      soft:
                        description: Enforce ScheduleAnyway constraints.
                        type: boolean
                        default: false
                        nullable: true
                    nullable: true
                  nodeAffinity:
                    description: Moves pods off nodes that no longer match their nodeSelector or node affinity.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      required:
                        description: Enforce required terms.
                        type: boolean
                        default: true
                        nullable: true
                      preferred:
                        description: Enforce preferred terms.
                        type: boolean
                        default: false
                        nullable: true
                    nullable: true
                  podAffinity:
                    description: Moves pods back to the pods that they must run with.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      required:
                        description: Enforce required terms.
                        type: boolean
                        default: true
                        nullable: true
                      preferred:
                        description: Enforce preferred terms.
                        type: boolean
                        default: false
                        nullable: true
                    nullable: true
                  podAntiAffinity:
                    description: Parts pods that must not run together.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      required:
                        description: Enforce required terms.
                        type: boolean
                        default: true
                        nullable: true
                      preferred:
                        description: Enforce preferred terms.
                        type: boolean
                        default: false
                        nullable: true
                    nullable: true
                  nodeTaints:
                    description: Moves pods off nodes with a taint that they do not tolerate.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      preferNoSchedule:
                        description: Also act on PreferNoSchedule taints.
                        type: boolean
                        default: false
                        nullable: true
                      include:
                        description: Only these taints, each as key or key=value.
                        type: array
                        minItems: 1
                        items:
                          type: string
                          pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                        nullable: true
                      exclude:
                        description: Never these taints, each as key or key=value.
                        type: array
                        items:
                          type: string
                          pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                      systemTaints:
                        description: Also act on cordons, autoscalers' taints and others that come and go. A cordon then drains
                          its node.
                        type: boolean
                        default: false
                        nullable: true
                    nullable: true
                  duplicates:
                    description: Evens out the replicas of one owner over the nodes that could run them.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      excludeOwnerKinds:
                        description: Leave the pods of these kinds of owner alone.
                        type: array
                        items:
                          type: string
                          pattern: ^[A-Z][A-Za-z0-9]{0,62}$
                    nullable: true
                  replicaSpread:
                    description: Evens out each workload's replicas over zones, and then nodes, although no constraint asks
                      for it.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      topologyKeys:
                        description: The node labels to even replicas out over, the most important first.
                        type: array
                        minItems: 1
                        maxItems: 8
                        items:
                          type: string
                          pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                        default:
                        - topology.kubernetes.io/zone
                        - kubernetes.io/hostname
                      maxSkew:
                        description: How many more replicas one domain may have than another.
                        type: integer
                        minimum: 1
                        maximum: 2147483647
                        default: 1
                        nullable: true
                      excludeOwnerKinds:
                        description: Leave the pods of these kinds of owner alone.
                        type: array
                        items:
                          type: string
                          pattern: ^[A-Z][A-Za-z0-9]{0,62}$
                        default:
                        - Job
                    nullable: true
                  overloadedNodes:
                    description: Moves pods from overloaded nodes while underused ones exist.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      low:
                        description: Percent by resource. A node at or under all of these is underused, and takes pods.
                        type: object
                        minProperties: 1
                        maxProperties: 32
                        additionalProperties:
                          type: number
                          minimum: 0
                          maximum: 100
                          nullable: true
                      high:
                        description: Percent by resource. A node over any of these is overloaded, and gives pods up.
                        type: object
                        minProperties: 1
                        maxProperties: 32
                        additionalProperties:
                          type: number
                          minimum: 0
                          maximum: 100
                          nullable: true
                      deviation:
                        description: Read low and high as points under and over the nodes' mean.
                        type: boolean
                        default: false
                      excludeTaintedFromMean:
                        description: Leave cordoned nodes, and those with a NoSchedule or NoExecute taint, out of that mean,
                          unless all are.
                        type: boolean
                        default: false
                        nullable: true
                      minUnderusedNodes:
                        description: Act only when at least this many nodes are underused.
                        type: integer
                        minimum: 1
                        maximum: 2147483647
                        default: 1
                        nullable: true
                      perNode:
                        description: The most pods that this strategy takes from one node in a run.
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                        nullable: true
                      source:
                        description: Where load comes from. With Prometheus, the thresholds name the one resource MetricResource.
                        type: string
                        enum:
                        - Requests
                        - MetricsServer
                        - Prometheus
                        default: Requests
                      query:
                        description: 'For Prometheus: a query that gives each node''s load from 0 to 1, with the node''s name
                          as the label instance.'
                        type: string
                        minLength: 1
                        nullable: true
                    required:
                    - low
                    - high
                    x-kubernetes-validations:
                    - rule: size(self.low) == size(self.high) && self.low.all(name, name in self.high)
                      message: low and high must name the same resources
                    - rule: self.deviation || self.low.all(name, !(name in self.high) || self.low[name] <= self.high[name])
                      message: low must not be above high
                    - rule: (self.source == 'Prometheus') == has(self.query)
                      message: 'query and source: Prometheus go together'
                    - rule: (self.source == 'Prometheus') == (size(self.low) == 1 && 'MetricResource' in self.low)
                      message: 'with source: Prometheus, and only then, the thresholds name MetricResource alone'
                    - rule: self.source != 'MetricsServer' || self.low.all(name, name in ['cpu', 'memory', 'pods'])
                      message: metrics.k8s.io measures only cpu, memory and pods
                    nullable: true
                  underusedNodes:
                    description: Empties underused nodes, so that an autoscaler can remove them. Needs a scheduler that packs.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      low:
                        description: Percent of allocatable that is requested, by resource. A node at or under all of these
                          is emptied.
                        type: object
                        minProperties: 1
                        maxProperties: 32
                        additionalProperties:
                          type: number
                          minimum: 0
                          maximum: 100
                          nullable: true
                      minUnderusedNodes:
                        description: Act only when at least this many nodes are underused.
                        type: integer
                        minimum: 1
                        maximum: 2147483647
                        default: 1
                        nullable: true
                      onlyPodsRequesting:
                        description: Choose only pods that request one of the resources in low, and leave the others on the
                          node.
                        type: boolean
                        default: false
                        nullable: true
                    required:
                    - low
                    nullable: true
                  pendingPods:
                    description: Makes room for pods that fit nowhere, by moving others to nodes that have room for those.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      minWait:
                        description: Make room only for a pod that the scheduler has found no node for during this time.
                        type: string
                        pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                        default: 30s
                        nullable: true
                      maxMoves:
                        description: The most pods to move for one Pending pod.
                        type: integer
                        minimum: 1
                        maximum: 100
                        default: 10
                        nullable: true
                    nullable: true
                  podLifetime:
                    description: Replaces pods by age or state.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      maxAge:
                        description: Replace pods that are older than this.
                        type: string
                        pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                        nullable: true
                      states:
                        description: Only pods with one of these phases, status reasons, or container waiting or termination
                          reasons.
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 317
                        nullable: true
                      conditions:
                        description: Only pods with a condition that passes one of these filters.
                        type: array
                        maxItems: 100
                        items:
                          type: object
                          properties:
                            type:
                              description: The condition's type. Any, unless set.
                              type: string
                            status:
                              description: The condition's status. Any, unless set.
                              type: string
                              nullable: true
                            reason:
                              description: The condition's reason. Any, unless set.
                              type: string
                              nullable: true
                            minAge:
                              description: How long ago the condition must have last changed.
                              type: string
                              pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                              nullable: true
                          x-kubernetes-validations:
                          - rule: (has(self.type) && size(self.type) > 0) || (has(self.status) && size(self.status) > 0) ||
                              (has(self.reason) && size(self.reason) > 0) || has(self.minAge)
                            message: set at least one of type, status, reason and minAge
                        nullable: true
                      exitCodes:
                        description: Only pods with a container that ended with one of these codes.
                        type: array
                        items:
                          type: integer
                        nullable: true
                      ownerKinds:
                        description: Only pods with an owner of one of these kinds.
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 317
                        nullable: true
                      excludeOwnerKinds:
                        description: Leave the pods of these kinds of owner alone.
                        type: array
                        items:
                          type: string
                          pattern: ^[A-Z][A-Za-z0-9]{0,62}$
                      initContainers:
                        description: Look at init containers too.
                        type: boolean
                        default: false
                        nullable: true
                      ephemeralContainers:
                        description: Look at ephemeral containers too.
                        type: boolean
                        default: false
                        nullable: true
                    x-kubernetes-validations:
                    - rule: has(self.maxAge) || (has(self.states) && size(self.states) > 0) || (has(self.conditions) && size(self.conditions)
                        > 0) || (has(self.exitCodes) && size(self.exitCodes) > 0)
                      message: set at least one of maxAge, states, conditions and exitCodes
                    nullable: true
                  restarts:
                    description: Replaces pods that restart too often.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      threshold:
                        description: Replace pods whose containers have together restarted at least this often.
                        type: integer
                        minimum: 1
                        maximum: 2147483647
                      states:
                        description: Only pods with one of these phases or container waiting reasons.
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 317
                        nullable: true
                      initContainers:
                        description: Count init containers too.
                        type: boolean
                        default: false
                        nullable: true
                    required:
                    - threshold
                    nullable: true
                  failedPods:
                    description: Removes pods in the phase Failed.
                    type: object
                    properties:
                      scope:
                        description: Narrows the policy's scope for this strategy.
                        type: object
                        properties:
                          namespaces:
                            description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                              include:
                                description: Only these namespaces.
                                type: array
                                minItems: 1
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                nullable: true
                              exclude:
                                description: Never these namespaces.
                                type: array
                                items:
                                  type: string
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          pods:
                            description: The labels of the pods that may be chosen. All, unless set.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must all be present.
                                type: object
                                additionalProperties:
                                  type: string
                                  pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  nullable: true
                                nullable: true
                              matchExpressions:
                                description: Requirements that must all hold.
                                type: array
                                maxItems: 100
                                items:
                                  type: object
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                      pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    operator:
                                      description: How the label is compared.
                                      type: string
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                    values:
                                      description: The values for In and NotIn.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                  required:
                                  - key
                                  - operator
                                  x-kubernetes-validations:
                                  - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                    message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                                nullable: true
                      startsMoves:
                        description: If false, it moves no pod itself, and only keeps other strategies' moves from going against
                          it.
                        type: boolean
                        default: true
                        nullable: true
                      minAge:
                        description: Remove only failed pods that are at least this old.
                        type: string
                        pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                        default: 1h
                        nullable: true
                      reasons:
                        description: Only pods with one of these status reasons, or container waiting or termination reasons.
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 317
                        nullable: true
                      exitCodes:
                        description: Only pods with a container that ended with one of these codes.
                        type: array
                        items:
                          type: integer
                        nullable: true
                      excludeOwnerKinds:
                        description: Leave the pods of these kinds of owner alone.
                        type: array
                        items:
                          type: string
                          pattern: ^[A-Z][A-Za-z0-9]{0,62}$
                      initContainers:
                        description: Look at init containers too.
                        type: boolean
                        default: false
                        nullable: true
                    nullable: true
              scope:
                description: Which pods may be chosen. All pods count toward skew and load.
                type: object
                properties:
                  namespaces:
                    description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                    type: object
                    properties:
                      matchLabels:
                        description: Labels that must all be present.
                        type: object
                        additionalProperties:
                          type: string
                          pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          nullable: true
                        nullable: true
                      matchExpressions:
                        description: Requirements that must all hold.
                        type: array
                        maxItems: 100
                        items:
                          type: object
                          properties:
                            key:
                              description: The label's key.
                              type: string
                              pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            operator:
                              description: How the label is compared.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for In and NotIn.
                              type: array
                              items:
                                type: string
                                pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          required:
                          - key
                          - operator
                          x-kubernetes-validations:
                          - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                            message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                        nullable: true
                      include:
                        description: Only these namespaces.
                        type: array
                        minItems: 1
                        items:
                          type: string
                          minLength: 1
                          maxLength: 317
                        nullable: true
                      exclude:
                        description: Never these namespaces.
                        type: array
                        items:
                          type: string
                          pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                  pods:
                    description: The labels of the pods that may be chosen. All, unless set.
                    type: object
                    properties:
                      matchLabels:
                        description: Labels that must all be present.
                        type: object
                        additionalProperties:
                          type: string
                          pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          nullable: true
                        nullable: true
                      matchExpressions:
                        description: Requirements that must all hold.
                        type: array
                        maxItems: 100
                        items:
                          type: object
                          properties:
                            key:
                              description: The label's key.
                              type: string
                              pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            operator:
                              description: How the label is compared.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for In and NotIn.
                              type: array
                              items:
                                type: string
                                pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          required:
                          - key
                          - operator
                          x-kubernetes-validations:
                          - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                            message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                        nullable: true
                  nodes:
                    description: The labels of the nodes that pods may be taken from, and that load is compared among. All,
                      unless set.
                    type: object
                    properties:
                      matchLabels:
                        description: Labels that must all be present.
                        type: object
                        additionalProperties:
                          type: string
                          pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          nullable: true
                        nullable: true
                      matchExpressions:
                        description: Requirements that must all hold.
                        type: array
                        maxItems: 100
                        items:
                          type: object
                          properties:
                            key:
                              description: The label's key.
                              type: string
                              pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            operator:
                              description: How the label is compared.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for In and NotIn.
                              type: array
                              items:
                                type: string
                                pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          required:
                          - key
                          - operator
                          x-kubernetes-validations:
                          - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                            message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                        nullable: true
                  destinations:
                    description: A pod moves only if its replacement would land on a node with these labels. Any node, unless
                      set.
                    type: object
                    properties:
                      matchLabels:
                        description: Labels that must all be present.
                        type: object
                        additionalProperties:
                          type: string
                          pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          nullable: true
                        nullable: true
                      matchExpressions:
                        description: Requirements that must all hold.
                        type: array
                        maxItems: 100
                        items:
                          type: object
                          properties:
                            key:
                              description: The label's key.
                              type: string
                              pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            operator:
                              description: How the label is compared.
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              description: The values for In and NotIn.
                              type: array
                              items:
                                type: string
                                pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          required:
                          - key
                          - operator
                          x-kubernetes-validations:
                          - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                            message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                        nullable: true
              protect:
                description: Which pods stay.
                type: object
                properties:
                  minPodAge:
                    description: Pods younger than this stay.
                    type: string
                    pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                    default: 5m
                    nullable: true
                  allowOwnerKinds:
                    description: Kinds to allow beside ReplicaSet, StatefulSet and ReplicationController. "*" is every kind
                      but DaemonSet.
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 317
                  systemCritical:
                    description: Pods with a system-critical priority stay.
                    type: boolean
                    default: true
                    nullable: true
                  priorityThreshold:
                    description: Pods with this priority or a higher one stay.
                    type: object
                    properties:
                      value:
                        description: A priority.
                        type: integer
                        nullable: true
                      className:
                        description: A PriorityClass whose value is the threshold. While it does not exist, every pod is protected.
                        type: string
                        minLength: 1
                        maxLength: 317
                        nullable: true
                    x-kubernetes-validations:
                    - rule: has(self.value) != has(self.className)
                      message: set either value or className
                    nullable: true
                  localStorage:
                    description: 'Which local volumes keep a pod: Any, None, those in its template (Disk), or possible last
                      copies (Data).'
                    type: string
                    enum:
                    - Disk
                    - Any
                    - None
                    - Data
                    default: Disk
                    nullable: true
                  disposableVolumes:
                    description: 'Local volumes that keep no pod: VOLUME, NAMESPACE/KIND/WORKLOAD/VOLUME, or "*" for all but
                      hostPaths.'
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 317
                  claims:
                    description: Every pod with a PersistentVolumeClaim stays.
                    type: boolean
                    default: false
                    nullable: true
                  storageClasses:
                    description: Pods with a claim of one of these classes stay.
                    type: array
                    items:
                      type: string
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      maxLength: 253
                  resourceClaims:
                    description: Pods with a ResourceClaim stay, even if allowUnpredictable is set.
                    type: boolean
                    default: false
                    nullable: true
                  withoutBudget:
                    description: Pods that no PodDisruptionBudget covers stay.
                    type: boolean
                    default: false
                    nullable: true
                  minReplicas:
                    description: The pods of an owner with fewer pods than this stay.
                    type: integer
                    minimum: 0
                    maximum: 2147483647
                    default: 0
                    nullable: true
                  onlyReplica:
                    description: A workload's only replica moves only by surge, or for a hard rule under allowDowntime.
                    type: boolean
                    default: true
                    nullable: true
                  failedBarePods:
                    description: Failed pods with no owner stay.
                    type: boolean
                    default: true
                    nullable: true
              limits:
                description: How much one run may do. All profiles share these.
                type: object
                properties:
                  perRun:
                    description: The most evictions in a run. Refused attempts count too.
                    type: integer
                    minimum: 0
                    maximum: 2147483647
                    nullable: true
                  perNode:
                    description: The most evictions from one node in a run.
                    type: integer
                    minimum: 0
                    maximum: 2147483647
                    nullable: true
                  perNamespace:
                    description: The most evictions in one namespace in a run.
                    type: integer
                    minimum: 0
                    maximum: 2147483647
                    nullable: true
                  perWorkload:
                    description: The most evictions from one workload in a run.
                    type: integer
                    minimum: 0
                    maximum: 2147483647
                    nullable: true
                  maxInFlight:
                    description: The most moves under way at once. Those that only settle, or whose pod was not Ready, take
                      no place.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                    default: 5
                    nullable: true
                  maxFailures:
                    description: A run halts at this many failed moves or evictions. Earlier runs' replacements that are still
                      not Ready count.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                    default: 3
                    nullable: true
                  maxUnreadyNodes:
                    description: Nothing is evicted while more nodes are not Ready or have a health taint. A count, or a percentage
                      rounded up.
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    pattern: ^(100|[1-9]?[0-9])%$
                    default: 10%
                    nullable: true
              profiles:
                description: More sets of strategies, each with its own scope and protections, planned together.
                type: array
                maxItems: 64
                items:
                  type: object
                  properties:
                    name:
                      description: Tells the profiles apart.
                      type: string
                      minLength: 1
                      maxLength: 317
                    strategies:
                      description: This profile's strategies.
                      type: object
                      properties:
                        topologySpread:
                          description: Evens out pods whose topology spread constraints no longer hold.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            hard:
                              description: Enforce DoNotSchedule constraints.
                              type: boolean
                              default: true
                              nullable: true
                            soft:
                              description: Enforce ScheduleAnyway constraints.
                              type: boolean
                              default: false
                              nullable: true
                          nullable: true
                        nodeAffinity:
                          description: Moves pods off nodes that no longer match their nodeSelector or node affinity.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            required:
                              description: Enforce required terms.
                              type: boolean
                              default: true
                              nullable: true
                            preferred:
                              description: Enforce preferred terms.
                              type: boolean
                              default: false
                              nullable: true
                          nullable: true
                        podAffinity:
                          description: Moves pods back to the pods that they must run with.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            required:
                              description: Enforce required terms.
                              type: boolean
                              default: true
                              nullable: true
                            preferred:
                              description: Enforce preferred terms.
                              type: boolean
                              default: false
                              nullable: true
                          nullable: true
                        podAntiAffinity:
                          description: Parts pods that must not run together.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            required:
                              description: Enforce required terms.
                              type: boolean
                              default: true
                              nullable: true
                            preferred:
                              description: Enforce preferred terms.
                              type: boolean
                              default: false
                              nullable: true
                          nullable: true
                        nodeTaints:
                          description: Moves pods off nodes with a taint that they do not tolerate.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            preferNoSchedule:
                              description: Also act on PreferNoSchedule taints.
                              type: boolean
                              default: false
                              nullable: true
                            include:
                              description: Only these taints, each as key or key=value.
                              type: array
                              minItems: 1
                              items:
                                type: string
                                pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                              nullable: true
                            exclude:
                              description: Never these taints, each as key or key=value.
                              type: array
                              items:
                                type: string
                                pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                            systemTaints:
                              description: Also act on cordons, autoscalers' taints and others that come and go. A cordon
                                then drains its node.
                              type: boolean
                              default: false
                              nullable: true
                          nullable: true
                        duplicates:
                          description: Evens out the replicas of one owner over the nodes that could run them.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            excludeOwnerKinds:
                              description: Leave the pods of these kinds of owner alone.
                              type: array
                              items:
                                type: string
                                pattern: ^[A-Z][A-Za-z0-9]{0,62}$
                          nullable: true
                        replicaSpread:
                          description: Evens out each workload's replicas over zones, and then nodes, although no constraint
                            asks for it.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            topologyKeys:
                              description: The node labels to even replicas out over, the most important first.
                              type: array
                              minItems: 1
                              maxItems: 8
                              items:
                                type: string
                                pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              default:
                              - topology.kubernetes.io/zone
                              - kubernetes.io/hostname
                            maxSkew:
                              description: How many more replicas one domain may have than another.
                              type: integer
                              minimum: 1
                              maximum: 2147483647
                              default: 1
                              nullable: true
                            excludeOwnerKinds:
                              description: Leave the pods of these kinds of owner alone.
                              type: array
                              items:
                                type: string
                                pattern: ^[A-Z][A-Za-z0-9]{0,62}$
                              default:
                              - Job
                          nullable: true
                        overloadedNodes:
                          description: Moves pods from overloaded nodes while underused ones exist.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            low:
                              description: Percent by resource. A node at or under all of these is underused, and takes pods.
                              type: object
                              minProperties: 1
                              maxProperties: 32
                              additionalProperties:
                                type: number
                                minimum: 0
                                maximum: 100
                                nullable: true
                            high:
                              description: Percent by resource. A node over any of these is overloaded, and gives pods up.
                              type: object
                              minProperties: 1
                              maxProperties: 32
                              additionalProperties:
                                type: number
                                minimum: 0
                                maximum: 100
                                nullable: true
                            deviation:
                              description: Read low and high as points under and over the nodes' mean.
                              type: boolean
                              default: false
                            excludeTaintedFromMean:
                              description: Leave cordoned nodes, and those with a NoSchedule or NoExecute taint, out of that
                                mean, unless all are.
                              type: boolean
                              default: false
                              nullable: true
                            minUnderusedNodes:
                              description: Act only when at least this many nodes are underused.
                              type: integer
                              minimum: 1
                              maximum: 2147483647
                              default: 1
                              nullable: true
                            perNode:
                              description: The most pods that this strategy takes from one node in a run.
                              type: integer
                              minimum: 0
                              maximum: 2147483647
                              nullable: true
                            source:
                              description: Where load comes from. With Prometheus, the thresholds name the one resource MetricResource.
                              type: string
                              enum:
                              - Requests
                              - MetricsServer
                              - Prometheus
                              default: Requests
                            query:
                              description: 'For Prometheus: a query that gives each node''s load from 0 to 1, with the node''s
                                name as the label instance.'
                              type: string
                              minLength: 1
                              nullable: true
                          required:
                          - low
                          - high
                          x-kubernetes-validations:
                          - rule: size(self.low) == size(self.high) && self.low.all(name, name in self.high)
                            message: low and high must name the same resources
                          - rule: self.deviation || self.low.all(name, !(name in self.high) || self.low[name] <= self.high[name])
                            message: low must not be above high
                          - rule: (self.source == 'Prometheus') == has(self.query)
                            message: 'query and source: Prometheus go together'
                          - rule: (self.source == 'Prometheus') == (size(self.low) == 1 && 'MetricResource' in self.low)
                            message: 'with source: Prometheus, and only then, the thresholds name MetricResource alone'
                          - rule: self.source != 'MetricsServer' || self.low.all(name, name in ['cpu', 'memory', 'pods'])
                            message: metrics.k8s.io measures only cpu, memory and pods
                          nullable: true
                        underusedNodes:
                          description: Empties underused nodes, so that an autoscaler can remove them. Needs a scheduler that
                            packs.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            low:
                              description: Percent of allocatable that is requested, by resource. A node at or under all of
                                these is emptied.
                              type: object
                              minProperties: 1
                              maxProperties: 32
                              additionalProperties:
                                type: number
                                minimum: 0
                                maximum: 100
                                nullable: true
                            minUnderusedNodes:
                              description: Act only when at least this many nodes are underused.
                              type: integer
                              minimum: 1
                              maximum: 2147483647
                              default: 1
                              nullable: true
                            onlyPodsRequesting:
                              description: Choose only pods that request one of the resources in low, and leave the others
                                on the node.
                              type: boolean
                              default: false
                              nullable: true
                          required:
                          - low
                          nullable: true
                        pendingPods:
                          description: Makes room for pods that fit nowhere, by moving others to nodes that have room for
                            those.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            minWait:
                              description: Make room only for a pod that the scheduler has found no node for during this time.
                              type: string
                              pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                              default: 30s
                              nullable: true
                            maxMoves:
                              description: The most pods to move for one Pending pod.
                              type: integer
                              minimum: 1
                              maximum: 100
                              default: 10
                              nullable: true
                          nullable: true
                        podLifetime:
                          description: Replaces pods by age or state.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            maxAge:
                              description: Replace pods that are older than this.
                              type: string
                              pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                              nullable: true
                            states:
                              description: Only pods with one of these phases, status reasons, or container waiting or termination
                                reasons.
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 317
                              nullable: true
                            conditions:
                              description: Only pods with a condition that passes one of these filters.
                              type: array
                              maxItems: 100
                              items:
                                type: object
                                properties:
                                  type:
                                    description: The condition's type. Any, unless set.
                                    type: string
                                  status:
                                    description: The condition's status. Any, unless set.
                                    type: string
                                    nullable: true
                                  reason:
                                    description: The condition's reason. Any, unless set.
                                    type: string
                                    nullable: true
                                  minAge:
                                    description: How long ago the condition must have last changed.
                                    type: string
                                    pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                                    nullable: true
                                x-kubernetes-validations:
                                - rule: (has(self.type) && size(self.type) > 0) || (has(self.status) && size(self.status)
                                    > 0) || (has(self.reason) && size(self.reason) > 0) || has(self.minAge)
                                  message: set at least one of type, status, reason and minAge
                              nullable: true
                            exitCodes:
                              description: Only pods with a container that ended with one of these codes.
                              type: array
                              items:
                                type: integer
                              nullable: true
                            ownerKinds:
                              description: Only pods with an owner of one of these kinds.
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 317
                              nullable: true
                            excludeOwnerKinds:
                              description: Leave the pods of these kinds of owner alone.
                              type: array
                              items:
                                type: string
                                pattern: ^[A-Z][A-Za-z0-9]{0,62}$
                            initContainers:
                              description: Look at init containers too.
                              type: boolean
                              default: false
                              nullable: true
                            ephemeralContainers:
                              description: Look at ephemeral containers too.
                              type: boolean
                              default: false
                              nullable: true
                          x-kubernetes-validations:
                          - rule: has(self.maxAge) || (has(self.states) && size(self.states) > 0) || (has(self.conditions)
                              && size(self.conditions) > 0) || (has(self.exitCodes) && size(self.exitCodes) > 0)
                            message: set at least one of maxAge, states, conditions and exitCodes
                          nullable: true
                        restarts:
                          description: Replaces pods that restart too often.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            threshold:
                              description: Replace pods whose containers have together restarted at least this often.
                              type: integer
                              minimum: 1
                              maximum: 2147483647
                            states:
                              description: Only pods with one of these phases or container waiting reasons.
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 317
                              nullable: true
                            initContainers:
                              description: Count init containers too.
                              type: boolean
                              default: false
                              nullable: true
                          required:
                          - threshold
                          nullable: true
                        failedPods:
                          description: Removes pods in the phase Failed.
                          type: object
                          properties:
                            scope:
                              description: Narrows the policy's scope for this strategy.
                              type: object
                              properties:
                                namespaces:
                                  description: The namespaces whose pods may be chosen, by name and by label. All, unless
                                    set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                                    include:
                                      description: Only these namespaces.
                                      type: array
                                      minItems: 1
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 317
                                      nullable: true
                                    exclude:
                                      description: Never these namespaces.
                                      type: array
                                      items:
                                        type: string
                                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                pods:
                                  description: The labels of the pods that may be chosen. All, unless set.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all be present.
                                      type: object
                                      additionalProperties:
                                        type: string
                                        pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        nullable: true
                                      nullable: true
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      type: array
                                      maxItems: 100
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            description: The label's key.
                                            type: string
                                            pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                          operator:
                                            description: How the label is compared.
                                            type: string
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                          values:
                                            description: The values for In and NotIn.
                                            type: array
                                            items:
                                              type: string
                                              pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                        required:
                                        - key
                                        - operator
                                        x-kubernetes-validations:
                                        - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                          message: In and NotIn take one or more values, and Exists and DoesNotExist take
                                            none
                                      nullable: true
                            startsMoves:
                              description: If false, it moves no pod itself, and only keeps other strategies' moves from going
                                against it.
                              type: boolean
                              default: true
                              nullable: true
                            minAge:
                              description: Remove only failed pods that are at least this old.
                              type: string
                              pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                              default: 1h
                              nullable: true
                            reasons:
                              description: Only pods with one of these status reasons, or container waiting or termination
                                reasons.
                              type: array
                              items:
                                type: string
                                minLength: 1
                                maxLength: 317
                              nullable: true
                            exitCodes:
                              description: Only pods with a container that ended with one of these codes.
                              type: array
                              items:
                                type: integer
                              nullable: true
                            excludeOwnerKinds:
                              description: Leave the pods of these kinds of owner alone.
                              type: array
                              items:
                                type: string
                                pattern: ^[A-Z][A-Za-z0-9]{0,62}$
                            initContainers:
                              description: Look at init containers too.
                              type: boolean
                              default: false
                              nullable: true
                          nullable: true
                    scope:
                      description: Narrows the policy's scope for this profile.
                      type: object
                      properties:
                        namespaces:
                          description: The namespaces whose pods may be chosen, by name and by label. All, unless set.
                          type: object
                          properties:
                            matchLabels:
                              description: Labels that must all be present.
                              type: object
                              additionalProperties:
                                type: string
                                pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: Requirements that must all hold.
                              type: array
                              maxItems: 100
                              items:
                                type: object
                                properties:
                                  key:
                                    description: The label's key.
                                    type: string
                                    pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  operator:
                                    description: How the label is compared.
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  values:
                                    description: The values for In and NotIn.
                                    type: array
                                    items:
                                      type: string
                                      pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                required:
                                - key
                                - operator
                                x-kubernetes-validations:
                                - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                  message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                              nullable: true
                            include:
                              description: Only these namespaces.
                              type: array
                              minItems: 1
                              items:
                                type: string
                                minLength: 1
                                maxLength: 317
                              nullable: true
                            exclude:
                              description: Never these namespaces.
                              type: array
                              items:
                                type: string
                                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                        pods:
                          description: The labels of the pods that may be chosen. All, unless set.
                          type: object
                          properties:
                            matchLabels:
                              description: Labels that must all be present.
                              type: object
                              additionalProperties:
                                type: string
                                pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: Requirements that must all hold.
                              type: array
                              maxItems: 100
                              items:
                                type: object
                                properties:
                                  key:
                                    description: The label's key.
                                    type: string
                                    pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  operator:
                                    description: How the label is compared.
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  values:
                                    description: The values for In and NotIn.
                                    type: array
                                    items:
                                      type: string
                                      pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                required:
                                - key
                                - operator
                                x-kubernetes-validations:
                                - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                  message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                              nullable: true
                        nodes:
                          description: The labels of the nodes that pods may be taken from, and that load is compared among.
                            All, unless set.
                          type: object
                          properties:
                            matchLabels:
                              description: Labels that must all be present.
                              type: object
                              additionalProperties:
                                type: string
                                pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: Requirements that must all hold.
                              type: array
                              maxItems: 100
                              items:
                                type: object
                                properties:
                                  key:
                                    description: The label's key.
                                    type: string
                                    pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  operator:
                                    description: How the label is compared.
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  values:
                                    description: The values for In and NotIn.
                                    type: array
                                    items:
                                      type: string
                                      pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                required:
                                - key
                                - operator
                                x-kubernetes-validations:
                                - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                  message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                              nullable: true
                        destinations:
                          description: A pod moves only if its replacement would land on a node with these labels. Any node,
                            unless set.
                          type: object
                          properties:
                            matchLabels:
                              description: Labels that must all be present.
                              type: object
                              additionalProperties:
                                type: string
                                pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: Requirements that must all hold.
                              type: array
                              maxItems: 100
                              items:
                                type: object
                                properties:
                                  key:
                                    description: The label's key.
                                    type: string
                                    pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  operator:
                                    description: How the label is compared.
                                    type: string
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  values:
                                    description: The values for In and NotIn.
                                    type: array
                                    items:
                                      type: string
                                      pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                required:
                                - key
                                - operator
                                x-kubernetes-validations:
                                - rule: (has(self.values) && size(self.values) > 0) == (self.operator in ['In', 'NotIn'])
                                  message: In and NotIn take one or more values, and Exists and DoesNotExist take none
                              nullable: true
                    protect:
                      description: Takes the place of the policy's protections for this profile.
                      type: object
                      properties:
                        minPodAge:
                          description: Pods younger than this stay.
                          type: string
                          pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                          default: 5m
                          nullable: true
                        allowOwnerKinds:
                          description: Kinds to allow beside ReplicaSet, StatefulSet and ReplicationController. "*" is every
                            kind but DaemonSet.
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 317
                        systemCritical:
                          description: Pods with a system-critical priority stay.
                          type: boolean
                          default: true
                          nullable: true
                        priorityThreshold:
                          description: Pods with this priority or a higher one stay.
                          type: object
                          properties:
                            value:
                              description: A priority.
                              type: integer
                              nullable: true
                            className:
                              description: A PriorityClass whose value is the threshold. While it does not exist, every pod
                                is protected.
                              type: string
                              minLength: 1
                              maxLength: 317
                              nullable: true
                          x-kubernetes-validations:
                          - rule: has(self.value) != has(self.className)
                            message: set either value or className
                          nullable: true
                        localStorage:
                          description: 'Which local volumes keep a pod: Any, None, those in its template (Disk), or possible
                            last copies (Data).'
                          type: string
                          enum:
                          - Disk
                          - Any
                          - None
                          - Data
                          default: Disk
                          nullable: true
                        disposableVolumes:
                          description: 'Local volumes that keep no pod: VOLUME, NAMESPACE/KIND/WORKLOAD/VOLUME, or "*" for
                            all but hostPaths.'
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 317
                        claims:
                          description: Every pod with a PersistentVolumeClaim stays.
                          type: boolean
                          default: false
                          nullable: true
                        storageClasses:
                          description: Pods with a claim of one of these classes stay.
                          type: array
                          items:
                            type: string
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            maxLength: 253
                        resourceClaims:
                          description: Pods with a ResourceClaim stay, even if allowUnpredictable is set.
                          type: boolean
                          default: false
                          nullable: true
                        withoutBudget:
                          description: Pods that no PodDisruptionBudget covers stay.
                          type: boolean
                          default: false
                          nullable: true
                        minReplicas:
                          description: The pods of an owner with fewer pods than this stay.
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                          default: 0
                          nullable: true
                        onlyReplica:
                          description: A workload's only replica moves only by surge, or for a hard rule under allowDowntime.
                          type: boolean
                          default: true
                          nullable: true
                        failedBarePods:
                          description: Failed pods with no owner stay.
                          type: boolean
                          default: true
                          nullable: true
                  required:
                  - name
                  - strategies
              confidence:
                description: The least chance, in percent, of a better landing. Under 100, a move for a soft rule may miss.
                type: integer
                minimum: 1
                maximum: 100
                default: 100
              allowUnpredictable:
                description: Also move pods whose landing depends on device claims, a pod group, Kueue or an unknown scheduler's
                  scores.
                type: boolean
                default: false
              allowDowntime:
                description: Evict a workload's only replica before another is Ready, where the protections allow.
                type: boolean
                default: false
              surge:
                description: Whether to start a replacement before its original leaves.
                type: object
                properties:
                  enabled:
                    description: Start a Deployment's replacement before its original leaves. Unless set, it is on if resettle
                      may patch pods.
                    type: boolean
                    nullable: true
                  allowZeroBudgets:
                    description: Let the replacement count toward a PodDisruptionBudget, and so meet one that allows no eviction
                      otherwise.
                    type: boolean
                    default: false
                    nullable: true
              steer:
                description: Whether to keep a replacement off the nodes that are no better.
                type: object
                properties:
                  enabled:
                    description: Taint the nodes that are no better with PreferNoSchedule during a move. It patches nodes.
                    type: boolean
                    default: false
                    nullable: true
                  maxNodes:
                    description: The most nodes that have that taint at once.
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                    default: 50
                    nullable: true
              autoscaler:
                description: Whether to count on a node autoscaler.
                type: object
                properties:
                  enabled:
                    description: Evict a pod that fits nowhere, if a new node could take it. One such pod moves at a time.
                    type: boolean
                    default: false
                    nullable: true
                  waitTimeout:
                    description: How long that pod's replacement may wait for a node before the run halts.
                    type: string
                    pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                    default: 15m
                    nullable: true
                  nodeLabels:
                    description: The labels of the new pool's nodes, for pods that select by them while the pool has no node.
                    type: object
                    additionalProperties:
                      type: string
                      pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      nullable: true
                  everyZone:
                    description: The new pool covers every zone of the old, so a pod with a zonal volume may wait for a node
                      in its zone.
                    type: boolean
                    default: false
                    nullable: true
              scheduler:
                description: How the cluster's scheduler differs from the default.
                type: object
                properties:
                  profiles:
                    description: One entry for each scheduler name. default-scheduler has kube-scheduler's defaults unless
                      it is listed.
                    type: array
                    maxItems: 32
                    items:
                      type: object
                      properties:
                        schedulerName:
                          description: The spec.schedulerName of the pods that this profile places.
                          type: string
                          minLength: 1
                          maxLength: 317
                          default: default-scheduler
                        scoresKnown:
                          description: Set to false if plugins or extenders that resettle does not model take part in scoring.
                          type: boolean
                          default: true
                          nullable: true
                        scoringStrategy:
                          description: The scoringStrategy of NodeResourcesFit.
                          type: object
                          properties:
                            type:
                              description: How NodeResourcesFit scores a node.
                              type: string
                              enum:
                              - LeastAllocated
                              - MostAllocated
                              - RequestedToCapacityRatio
                              default: LeastAllocated
                            resources:
                              description: The weight of each scored resource. cpu and memory alike, unless set.
                              type: object
                              minProperties: 1
                              additionalProperties:
                                type: integer
                                minimum: 1
                                maximum: 100
                                nullable: true
                              nullable: true
                            shape:
                              description: The curve of RequestedToCapacityRatio, by rising utilization.
                              type: array
                              maxItems: 101
                              items:
                                type: object
                                properties:
                                  utilization:
                                    description: Percent of the resource that is requested.
                                    type: integer
                                    minimum: 0
                                    maximum: 100
                                  score:
                                    description: The score at that point.
                                    type: integer
                                    minimum: 0
                                    maximum: 10
                                required:
                                - utilization
                                - score
                          x-kubernetes-validations:
                          - rule: (has(self.shape) && size(self.shape) > 0) == (self.type == 'RequestedToCapacityRatio')
                            message: 'shape and type: RequestedToCapacityRatio go together'
                          - rule: '!has(self.shape) || self.shape.map(point, point.utilization).isSorted()'
                            message: the shape's utilization must rise from point to point
                        balancedResources:
                          description: The resources of NodeResourcesBalancedAllocation.
                          type: array
                          minItems: 1
                          items:
                            type: string
                            minLength: 1
                            maxLength: 317
                          default:
                          - cpu
                          - memory
                        storageCapacityShape:
                          description: 'The shape of VolumeBinding. Unless set: the default from 1.37, and before that no
                            score for storage capacity.'
                          type: array
                          minItems: 1
                          maxItems: 101
                          items:
                            type: object
                            properties:
                              utilization:
                                description: Percent of the resource that is requested.
                                type: integer
                                minimum: 0
                                maximum: 100
                              score:
                                description: The score at that point.
                                type: integer
                                minimum: 0
                                maximum: 10
                            required:
                            - utilization
                            - score
                          nullable: true
                        weights:
                          description: The score plugins' weights. 0 turns a score off.
                          type: object
                          properties:
                            taintToleration:
                              description: The weight of TaintToleration.
                              type: integer
                              minimum: 0
                              maximum: 1000000
                              default: 3
                              nullable: true
                            nodeAffinity:
                              description: The weight of NodeAffinity.
                              type: integer
                              minimum: 0
                              maximum: 1000000
                              default: 2
                              nullable: true
                            podTopologySpread:
                              description: The weight of PodTopologySpread.
                              type: integer
                              minimum: 0
                              maximum: 1000000
                              default: 2
                              nullable: true
                            interPodAffinity:
                              description: The weight of InterPodAffinity.
                              type: integer
                              minimum: 0
                              maximum: 1000000
                              default: 2
                              nullable: true
                            nodeResourcesFit:
                              description: The weight of NodeResourcesFit.
                              type: integer
                              minimum: 0
                              maximum: 1000000
                              default: 1
                              nullable: true
                            nodeResourcesBalancedAllocation:
                              description: The weight of NodeResourcesBalancedAllocation.
                              type: integer
                              minimum: 0
                              maximum: 1000000
                              default: 1
                              nullable: true
                            imageLocality:
                              description: The weight of ImageLocality.
                              type: integer
                              minimum: 0
                              maximum: 1000000
                              default: 1
                              nullable: true
                            volumeBinding:
                              description: The weight of VolumeBinding, which scores storage capacity.
                              type: integer
                              minimum: 0
                              maximum: 1000000
                              default: 1
                              nullable: true
                        defaultConstraints:
                          description: Spread constraints for pods that have none, enforced like a pod's own. An empty list
                            turns spreading off.
                          type: array
                          items:
                            type: object
                            properties:
                              topologyKey:
                                description: The node label that forms the domains.
                                type: string
                                pattern: ^(?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              maxSkew:
                                description: The largest allowed difference between domains.
                                type: integer
                                minimum: 1
                                maximum: 2147483647
                              whenUnsatisfiable:
                                description: Whether the constraint filters or scores.
                                type: string
                                enum:
                                - DoNotSchedule
                                - ScheduleAnyway
                              minDomains:
                                description: As in a pod's constraint.
                                type: integer
                                minimum: 1
                                maximum: 2147483647
                                default: 1
                                nullable: true
                              nodeAffinityPolicy:
                                description: As in a pod's constraint.
                                type: string
                                enum:
                                - Honor
                                - Ignore
                                default: Honor
                                nullable: true
                              nodeTaintsPolicy:
                                description: As in a pod's constraint.
                                type: string
                                enum:
                                - Honor
                                - Ignore
                                default: Ignore
                                nullable: true
                            required:
                            - topologyKey
                            - maxSkew
                            - whenUnsatisfiable
                          nullable: true
                        hardPodAffinityWeight:
                          description: As in InterPodAffinity's arguments.
                          type: integer
                          minimum: 0
                          maximum: 100
                          default: 1
                          nullable: true
                        ignorePreferredTermsOfExistingPods:
                          description: As in InterPodAffinity's arguments.
                          type: boolean
                          default: false
                          nullable: true
                        percentageOfNodesToScore:
                          description: As in the scheduler's configuration. 0 is its default, which depends on the cluster's
                            size.
                          type: integer
                          minimum: 0
                          maximum: 100
                          default: 0
                          nullable: true
                        nodeSelector:
                          description: Labels, each with its allowed values, that this profile's addedAffinity requires of
                            a node.
                          type: object
                          additionalProperties:
                            type: array
                            items:
                              type: string
                            nullable: true
                x-kubernetes-validations:
                - rule: '!has(self.profiles) || self.profiles.all(a, self.profiles.exists_one(b, a.schedulerName == b.schedulerName))'
                  message: two profiles have the same schedulerName
              prometheus:
                description: 'The server for overloadedNodes with source: Prometheus.'
                type: object
                properties:
                  url:
                    description: The server's address.
                    type: string
                    pattern: ^https?://[^\s/@?#]+(/[^\s?#]*)?$
                  tokenSecret:
                    description: A bearer token for that address alone. resettle needs a Role that lets it get this Secret.
                    type: object
                    properties:
                      namespace:
                        description: The Secret's namespace.
                        type: string
                        minLength: 1
                        maxLength: 317
                      name:
                        description: The Secret's name.
                        type: string
                        minLength: 1
                        maxLength: 317
                      key:
                        description: The key that holds the token.
                        type: string
                        minLength: 1
                        maxLength: 317
                        default: prometheusAuthToken
                        nullable: true
                    required:
                    - namespace
                    - name
                    nullable: true
                  caCertificates:
                    description: CA certificates to trust for an https address, as PEM text, beside the system's and the ServiceAccount's.
                    type: string
                    pattern: ^((-?[^-])*-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----)+(-?[^-])*$
                    maxLength: 262144
                    nullable: true
                required:
                - url
              backOff:
                description: How long a workload is left alone when moving it does not help.
                type: object
                properties:
                  initial:
                    description: How long a workload is left alone after a move that did not help. It doubles each time.
                    type: string
                    pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                    default: 1h
                    nullable: true
                  max:
                    description: The longest such back-off.
                    type: string
                    pattern: ^\+?(0|(([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h|d))+)$
                    default: 7d
                    nullable: true
              advice:
                description: Which advice to give.
                type: object
                properties:
                  disabled:
                    description: Codes to leave out of reports.
                    type: array
                    items:
                      type: string
                      enum:
                      - StuckOnLostNode
                      - VolumeConflict
                      - SpreadLeavesPending
                      - RoomCanBeMade
                      - NoRoom
                      - CrashLooping
                      - FragileData
                      - SingleZoneData
                      - BudgetNeverAllows
                      - OverlappingBudgets
                      - NodeHeldByVolume
                      - UnevenZones
                      - NoSpread
                      - ImmediateBinding
                      - NoReadinessProbe
                      - MissingRequests
                      - RequestsFarFromUsage
                  silenced:
                    description: Objects that get no advice.
                    type: array
                    maxItems: 1000
                    items:
                      type: object
                      properties:
                        object:
                          description: As a report names it, such as shop/Deployment/web or StorageClass/standard.
                          type: string
                          minLength: 1
                          maxLength: 317
                        codes:
                          description: Only these codes. All, unless set.
                          type: array
                          minItems: 1
                          items:
                            type: string
                            enum:
                            - StuckOnLostNode
                            - VolumeConflict
                            - SpreadLeavesPending
                            - RoomCanBeMade
                            - NoRoom
                            - CrashLooping
                            - FragileData
                            - SingleZoneData
                            - BudgetNeverAllows
                            - OverlappingBudgets
                            - NodeHeldByVolume
                            - UnevenZones
                            - NoSpread
                            - ImmediateBinding
                            - NoReadinessProbe
                            - MissingRequests
                            - RequestsFarFromUsage
                          nullable: true
                      required:
                      - object
            x-kubernetes-validations:
            - rule: has(self.prometheus) || !has(self.strategies) || !has(self.strategies.overloadedNodes) || !has(self.strategies.overloadedNodes.query)
              message: 'overloadedNodes has source: Prometheus, but prometheus.url is not set'
          status:
            description: What the operator has done with the policy.
            type: object
            properties:
              observedGeneration:
                description: The latest generation that the operator has read.
                type: integer
              state:
                description: The conditions Running, Ready and MovesAllowed, in one word.
                enum:
                - Frozen
                - Idle
                - Invalid
                - OutsideWindow
                - Paused
                - Running
                - Suspended
                type: string
              conditions:
                description: The policy's state.
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  properties:
                    type:
                      description: Ready, Running, MovesAllowed, LastRunSucceeded, Progressing or WorkloadsDamaged.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as a code.
                      type: string
                    message:
                      description: The cause, in words.
                      type: string
                    observedGeneration:
                      description: The generation of the policy that the condition speaks of.
                      type: integer
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                      format: date-time
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              nextRunTime:
                description: The first scheduled time that no run has served.
                type: string
                format: date-time
              pendingRun:
                type: object
                required:
                - trigger
                - time
                - cause
                properties:
                  trigger:
                    description: Change, Retry or HeldBack. The last two also wait until moves may start.
                    enum:
                    - Change
                    - HeldBack
                    - Resume
                    - Retry
                    - RunNow
                    - Schedule
                    type: string
                  time:
                    description: The run starts no sooner than this.
                    type: string
                    format: date-time
                  cause:
                    description: What calls for the run, in words.
                    type: string
              freeze:
                description: A pause, a freeze or a closed window, which keeps every move from starting.
                type: object
                required:
                - reason
                - message
                properties:
                  reason:
                    enum:
                    - Frozen
                    - OutsideWindow
                    - Paused
                    type: string
                  message:
                    type: string
                  until:
                    type: string
              lastSuccessTime:
                description: When a run last completed.
                type: string
                format: date-time
              lastRunNow:
                description: The value of resettle.dev/run-now that was last acted on.
                type: string
              activeRun:
                type: object
                required:
                - name
                - trigger
                - dryRun
                - policyGeneration
                - startedAt
                - deadline
                properties:
                  name:
                    description: The name of the run's DeschedulerRun.
                    type: string
                  trigger:
                    description: What started the run. Resume goes on with one that was cut short.
                    enum:
                    - Change
                    - HeldBack
                    - Resume
                    - Retry
                    - RunNow
                    - Schedule
                    type: string
                  cause:
                    description: 'For the triggers Change, Retry and HeldBack: the same, in words.'
                    type: string
                  isOwed:
                    description: 'Whether it serves more than the schedule: a request, or a pending run.'
                    type: boolean
                  followsClosely:
                    description: Whether it and the run just before it were both for runOnChange. The next such run then waits.
                    type: boolean
                  dryRun:
                    description: Whether the run only reported.
                    type: boolean
                  policyGeneration:
                    description: The generation of the policy that was run.
                    type: integer
                  startedAt:
                    description: When the run started.
                    type: string
                    format: date-time
                  deadline:
                    description: No eviction starts after this. A resumed run keeps the first deadline.
                    type: string
                    format: date-time
                  resumes:
                    description: How many runs before this one were cut short at the same work.
                    type: integer
                  attempts:
                    description: Evictions that count against the limits, with those of the runs that this one resumes.
                    type: object
                    properties:
                      perRun:
                        description: In all.
                        type: integer
                      perNode:
                        description: The most from one node.
                        type: integer
                      perNamespace:
                        description: The most in one namespace.
                        type: integer
                      perWorkload:
                        description: The most from one workload.
                        type: integer
                  result:
                    description: How the run ended.
                    enum:
                    - Completed
                    - Failed
                    - Halted
                    - Interrupted
                    - Stopped
                    type: string
                  message:
                    description: What the run did, or why it ended early.
                    type: string
                  finishedAt:
                    description: When the run ended.
                    type: string
                    format: date-time
                  resumeAt:
                    description: When a run that was cut short is to be resumed.
                    type: string
                    format: date-time
                  summary:
                    description: True totals, even where the lists are cut.
                    type: object
                    required:
                    - violations
                    - moves
                    - blocked
                    - advice
                    - nodes
                    - pods
                    properties:
                      violations:
                        type: integer
                      moves:
                        type: integer
                      blocked:
                        type: integer
                      advice:
                        type: integer
                      nodes:
                        type: integer
                      pods:
                        type: integer
                      byStrategy:
                        type: object
                        additionalProperties:
                          type: integer
                      byReason:
                        type: object
                        additionalProperties:
                          type: integer
                      blockedMoves:
                        type: integer
                      remaining:
                        type: object
                        additionalProperties:
                          type: integer
                      downtimeMoves:
                        type: integer
                  isStuck:
                    description: Whether a live run moved nothing, and left work that time will not do.
                    type: boolean
              progress:
                type: object
                required:
                - done
                - underWay
                - planned
                properties:
                  done:
                    description: Moves that are over, however they ended.
                    type: integer
                  underWay:
                    description: Moves that have begun, and are not over.
                    type: integer
                  planned:
                    description: Moves of the current plan that have yet to begin. A later plan may add more.
                    type: integer
              lastRun:
                type: object
                required:
                - name
                - trigger
                - dryRun
                - policyGeneration
                - startedAt
                - deadline
                properties:
                  name:
                    description: The name of the run's DeschedulerRun.
                    type: string
                  trigger:
                    description: What started the run. Resume goes on with one that was cut short.
                    enum:
                    - Change
                    - HeldBack
                    - Resume
                    - Retry
                    - RunNow
                    - Schedule
                    type: string
                  cause:
                    description: 'For the triggers Change, Retry and HeldBack: the same, in words.'
                    type: string
                  isOwed:
                    description: 'Whether it serves more than the schedule: a request, or a pending run.'
                    type: boolean
                  followsClosely:
                    description: Whether it and the run just before it were both for runOnChange. The next such run then waits.
                    type: boolean
                  dryRun:
                    description: Whether the run only reported.
                    type: boolean
                  policyGeneration:
                    description: The generation of the policy that was run.
                    type: integer
                  startedAt:
                    description: When the run started.
                    type: string
                    format: date-time
                  deadline:
                    description: No eviction starts after this. A resumed run keeps the first deadline.
                    type: string
                    format: date-time
                  resumes:
                    description: How many runs before this one were cut short at the same work.
                    type: integer
                  attempts:
                    description: Evictions that count against the limits, with those of the runs that this one resumes.
                    type: object
                    properties:
                      perRun:
                        description: In all.
                        type: integer
                      perNode:
                        description: The most from one node.
                        type: integer
                      perNamespace:
                        description: The most in one namespace.
                        type: integer
                      perWorkload:
                        description: The most from one workload.
                        type: integer
                  result:
                    description: How the run ended.
                    enum:
                    - Completed
                    - Failed
                    - Halted
                    - Interrupted
                    - Stopped
                    type: string
                  message:
                    description: What the run did, or why it ended early.
                    type: string
                  finishedAt:
                    description: When the run ended.
                    type: string
                    format: date-time
                  resumeAt:
                    description: When a run that was cut short is to be resumed.
                    type: string
                    format: date-time
                  summary:
                    description: True totals, even where the lists are cut.
                    type: object
                    required:
                    - violations
                    - moves
                    - blocked
                    - advice
                    - nodes
                    - pods
                    properties:
                      violations:
                        type: integer
                      moves:
                        type: integer
                      blocked:
                        type: integer
                      advice:
                        type: integer
                      nodes:
                        type: integer
                      pods:
                        type: integer
                      byStrategy:
                        type: object
                        additionalProperties:
                          type: integer
                      byReason:
                        type: object
                        additionalProperties:
                          type: integer
                      blockedMoves:
                        type: integer
                      remaining:
                        type: object
                        additionalProperties:
                          type: integer
                      downtimeMoves:
                        type: integer
                  isStuck:
                    description: Whether a live run moved nothing, and left work that time will not do.
                    type: boolean
