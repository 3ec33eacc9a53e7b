# Generated from the Python models by `make manifests`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podmoves.resettle.dev
  labels:
    app.kubernetes.io/name: resettle
spec:
  group: resettle.dev
  scope: Namespaced
  names:
    kind: PodMove
    plural: podmoves
    singular: podmove
    shortNames:
    - pmove
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Workload
      type: string
      jsonPath: .spec.workload
    - name: Strategy
      type: string
      jsonPath: .spec.strategy
    - name: Method
      type: string
      jsonPath: .spec.method
    - name: From
      type: string
      jsonPath: .spec.from
    - name: To
      type: string
      jsonPath: .status.node
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Replacement
      type: string
      jsonPath: .status.replacement
    - name: Age
      type: date
      jsonPath: .spec.startedAt
    - name: Policy
      type: string
      jsonPath: .spec.policy
      priority: 1
    - name: Outcome
      type: string
      jsonPath: .status.outcome
      priority: 1
    - name: Helped
      type: boolean
      jsonPath: .status.helped
      priority: 1
    - name: Violation
      type: string
      jsonPath: .spec.violation
      priority: 1
    schema:
      openAPIV3Schema:
        description: The record of one pod's move. resettle writes it as the move goes. Making or changing one moves no pod.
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
            required:
            - pod
            - podUid
            - workload
            - policy
            - run
            - method
            - startedAt
            - keepUntil
            properties:
              pod:
                description: The pod that is moved.
                type: string
              podUid:
                description: Its UID. A StatefulSet gives the replacement the same name.
                type: string
              workload:
                description: Its topmost owner, such as Deployment/web.
                type: string
              policy:
                description: The policy that asked for the move. It may have been deleted since.
                type: string
              run:
                description: The DeschedulerRun, or for `resettle run` its host's name and a random suffix.
                type: string
              strategy:
                description: The strategy whose rule the pod broke.
                type: string
              violation:
                description: What was wrong with where the pod was.
                type: string
              method:
                description: Evict removes the pod first. Surge starts its replacement first.
                enum:
                - Evict
                - Surge
                type: string
              steered:
                description: Whether nodes were tainted to keep the replacement off them.
                type: boolean
              from:
                description: The pod's node.
                type: string
              expectedNode:
                description: The replacement's likeliest node. status.node is the real one.
                type: string
              chance:
                description: The chance of a better node, in percent, if it was not sure.
                type: integer
              downtime:
                description: Whether the workload had no other replica to serve meanwhile.
                type: boolean
              discards:
                description: The volumes whose contents went with the pod.
                type: array
                items:
                  type: string
              startedAt:
                description: When the move began.
                type: string
                format: date-time
              keepUntil:
                description: resettle deletes this object after that time.
                type: string
                format: date-time
            description: Which pod is moved, and why.
          status:
            type: object
            required:
            - phase
            properties:
              phase:
                description: How far the move has got. Done, Failed, TakenBack and Unknown are ends.
                enum:
                - Detached
                - Done
                - Evicting
                - Failed
                - Scheduling
                - Settled
                - Settling
                - Starting
                - TakenBack
                - TakingBack
                - Unknown
                type: string
              replacement:
                description: The new pod, once there is one.
                type: string
              node:
                description: The node that the replacement was really scheduled on.
                type: string
              helped:
                description: Whether that node is better. Absent if that is not known.
                type: boolean
              outcome:
                description: How the move ended.
                enum:
                - NotEvicted
                - NotReady
                - Ready
                - Removed
                - TakenBack
                - Unknown
                - Unschedulable
                type: string
              message:
                description: The outcome, in words.
                type: string
              finishedAt:
                description: When the outcome was known.
                type: string
                format: date-time
            description: How the move goes.
