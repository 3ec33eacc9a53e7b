# Generated from the Python models by `make manifests`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deschedulerruns.resettle.dev
  labels:
    app.kubernetes.io/name: resettle
spec:
  group: resettle.dev
  scope: Cluster
  names:
    kind: DeschedulerRun
    plural: deschedulerruns
    singular: deschedulerrun
    shortNames:
    - drun
    categories:
    - resettle
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Policy
      type: string
      jsonPath: .spec.policy
    - name: Trigger
      type: string
      jsonPath: .status.trigger
    - name: Dry Run
      type: boolean
      jsonPath: .status.dryRun
    - name: Result
      type: string
      jsonPath: .status.result
    - name: Moves
      type: integer
      jsonPath: .status.summary.moves
    - name: Blocked
      type: integer
      jsonPath: .status.summary.blocked
    - name: Started
      type: date
      jsonPath: .status.startedAt
    - name: Cause
      type: string
      jsonPath: .status.cause
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: The record of one run of a DeschedulerPolicy. The operator writes it once, when the run has ended.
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
            description: What was run.
            type: object
            properties:
              policy:
                description: The name of the DeschedulerPolicy.
                type: string
          status:
            description: How the run went.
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
          report:
            description: The report, as `resettle plan -o json` prints it. `truncated` says whether its lists were cut to
              fit.
            type: object
            x-kubernetes-preserve-unknown-fields: true
