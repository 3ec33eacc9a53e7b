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
        description: The record of one pod's move. resettle stores it first, and acts on it, so only resettle may write it.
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
              attempt:
                description: Which of that run's tries at the pod this is.
                type: integer
              profile:
                description: The position of the policy's profile. 0 is the policy itself.
                type: integer
              strategy:
                description: The strategy whose rule the pod broke.
                type: string
              tier:
                description: The kind of that rule.
                enum:
                - Hard
                - Renewal
                - Soft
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
              needsNewNode:
                description: Whether the replacement waits for an autoscaler.
                type: boolean
              roomFor:
                description: It has no names, since the Pending pod may be another team's.
                type: object
                required:
                - podUid
                - ownerUid
                - node
                - seconds
                properties:
                  podUid:
                    description: The Pending pod's UID.
                    type: string
                  ownerUid:
                    description: Its owner's UID, or else its own. A back-off is for that owner's pods.
                    type: string
                  node:
                    description: The node that it is to get.
                    type: string
                  isLast:
                    description: Whether this move completes the room, and so waits for the pod.
                    type: boolean
                  seconds:
                    description: How long the pod may take to be bound, once the room is free.
                    type: number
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
              podCreated:
                description: When the pod was made.
                type: string
                format: date-time
              podFinished:
                description: Whether the pod needs no replacement.
                type: boolean
              podReady:
                description: Whether the pod was Ready.
                type: boolean
              readyBefore:
                description: The workload's Ready pods. 0 if this pod was broken already.
                type: integer
              revision:
                description: The workload's UID and revision.
                type: string
              templateHash:
                description: The pod's pod-template-hash.
                type: string
              owners:
                description: The pod's owner, and then that one's.
                type: array
                items:
                  type: object
                  required:
                  - apiVersion
                  - kind
                  - name
                  - uid
                  properties:
                    apiVersion:
                      description: The owner's API version.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    uid:
                      description: Its UID.
                      type: string
                    generation:
                      description: Its generation when the move began.
                      type: integer
                    replicas:
                      description: The pods that it wanted then.
                      type: integer
              newestPodCreated:
                description: When the owner had last made a pod.
                type: string
                format: date-time
              newestPods:
                description: Its pods from that second, by UID, until the end.
                type: array
                items:
                  type: string
              budgets:
                description: The PodDisruptionBudgets that cover the pod.
                type: array
                items:
                  type: string
              allowZeroBudgets:
                description: The policy's surge.allowZeroBudgets.
                type: boolean
              ignoresOptOuts:
                description: Whether `resettle drain` had --ignore-opt-outs.
                type: boolean
              services:
                description: For a move with downtime, the Services that select the pod.
                type: array
                items:
                  type: string
              gracePeriodSeconds:
                description: The policy's gracePeriodSeconds.
                type: integer
              seconds:
                description: How long the move waits for what.
                type: object
                properties:
                  ready:
                    description: For the replacement to be Ready.
                    type: number
                  unschedulable:
                    description: For a node, once the scheduler has found none.
                    type: number
                  minReady:
                    description: The owner's minReadySeconds.
                    type: number
                  settle:
                    description: For which the replacement must stay Ready.
                    type: number
                  transient:
                    description: For a budget or a ReplicaSet to catch up.
                    type: number
                  firstBackOff:
                    description: The policy's backOff.initial.
                    type: number
                  longestBackOff:
                    description: The policy's backOff.max.
                    type: number
              startedAt:
                description: When the move began.
                type: string
                format: date-time
              heldUntil:
                description: The drain guard holds its eviction until then.
                type: string
                format: date-time
              keepUntil:
                description: resettle deletes this object after that, unless it needs it.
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
                - Binding
                - Detached
                - Done
                - Evicting
                - Failed
                - Pending
                - Scheduling
                - Settled
                - Settling
                - Starting
                - TakenBack
                - TakingBack
                - Unknown
                type: string
              phaseSince:
                description: When that phase began.
                type: string
                format: date-time
              holder:
                description: The process that carries the move out, after its Lease's namespace.
                type: string
              adoptedAt:
                description: When that process took the move over.
                type: string
                format: date-time
              cancel:
                type: object
                required:
                - cause
                - message
                properties:
                  cause:
                    description: Why, as a code.
                    enum:
                    - Budget
                    - Cancelled
                    - Changing
                    - Error
                    - Forbidden
                    - Gone
                    - Migrating
                    - Missed
                    - NodeLost
                    - NotCreated
                    - NotRecorded
                    - NotRunning
                    - Overtaken
                    - PatchRefused
                    - Refused
                    - ScaledUp
                    - TaintRefused
                    - Unanswered
                    - Uncordoned
                    type: string
                  message:
                    description: Why, in words.
                    type: string
              destinations:
                type: object
                required:
                - better
                - expected
                properties:
                  better:
                    description: The nodes that would be an improvement.
                    type: object
                    properties:
                      names:
                        description: Names of nodes.
                        type: array
                        items:
                          type: string
                      inverted:
                        description: Whether the set has all nodes but these.
                        type: boolean
                  expected:
                    description: The nodes that the scheduler could choose.
                    type: object
                    properties:
                      names:
                        description: Names of nodes.
                        type: array
                        items:
                          type: string
                      inverted:
                        description: Whether the set has all nodes but these.
                        type: boolean
                  tainted:
                    description: The nodes that have the steering taint meanwhile.
                    type: array
                    items:
                      type: string
              detached:
                description: Whether a surge has been seen to detach the pod.
                type: boolean
              answers:
                description: The answer to each request to evict.
                type: array
                items:
                  enum:
                  - error
                  - evicted
                  - gone
                  - refused
                  - unknown
                  type: string
              evictionRequestedAt:
                description: When the last request was made.
                type: string
                format: date-time
              retryAt:
                description: When a refused request may be made again.
                type: string
                format: date-time
              evicted:
                description: Whether the eviction has gone through.
                type: boolean
              goneAt:
                description: When the pod was gone. Time-outs count from then.
                type: string
                format: date-time
              refusedSince:
                description: Since when admission refuses the replacement.
                type: string
                format: date-time
              replacement:
                description: The new pod, once there is one.
                type: string
              replacementUid:
                description: Its UID.
                type: string
              unschedulable:
                description: Whether the scheduler finds no node for it.
                type: boolean
              node:
                description: The node that the replacement was really scheduled on.
                type: string
              helped:
                description: Whether that node is better. Absent if that is not known.
                type: boolean
              asPredicted:
                description: Whether that node was foreseen.
                type: boolean
              readySince:
                description: When the replacement became Ready.
                type: string
                format: date-time
              restarts:
                description: Its restarts until then.
                type: integer
              available:
                description: Whether it has been Ready for minReadySeconds.
                type: boolean
              outcome:
                description: How the move ended.
                enum:
                - NotBound
                - NotEvicted
                - NotReady
                - Ready
                - Removed
                - TakenBack
                - Unknown
                - Unschedulable
                type: string
              cause:
                description: Why the pod stayed or the move failed, as a code.
                enum:
                - Budget
                - Cancelled
                - Changing
                - Error
                - Forbidden
                - Gone
                - Migrating
                - Missed
                - NodeLost
                - NotCreated
                - NotRecorded
                - NotRunning
                - Overtaken
                - PatchRefused
                - Refused
                - ScaledUp
                - TaintRefused
                - Unanswered
                - Uncordoned
                type: string
              message:
                description: The outcome, in words.
                type: string
              leftDetached:
                description: Why the pod could not be given back to its ReplicaSet.
                type: string
              finishedAt:
                description: When the outcome was known.
                type: string
                format: date-time
              recoveredAt:
                description: When the workload was well again after a failure.
                type: string
                format: date-time
              forgiven:
                description: Whether `resettle resume` has had the move's damage forgotten.
                type: boolean
              backOff:
                description: The back-off that this move began, in words.
                type: string
              counters:
                type: object
                required:
                - updated
                properties:
                  updated:
                    description: The workload's PodMove with the latest time has the valid counters.
                    type: string
                    format: date-time
                  movedAt:
                    description: Moving a pod made after this may undo a move.
                    type: string
                    format: date-time
                  returns:
                    description: Moves in a row that undid the one before.
                    type: integer
                  policy:
                    description: The policy that moved the workload at movedAt.
                    type: string
                  sources:
                    description: The last nodes that its pods have left since then.
                    type: array
                    items:
                      type: string
                  softStrategy:
                    description: The strategy of its last move for a soft rule.
                    type: string
                  misses:
                    description: Moves on a chance that have missed in a row.
                    type: integer
                  missed:
                    description: The replacements that misses have left misplaced.
                    type: array
                    items:
                      type: string
                  failedRevision:
                    description: The revision whose new pod did not run in a surge.
                    type: string
                  pauses:
                    description: Back-offs so far. Each is twice as long as the last.
                    type: integer
                  pausedBy:
                    description: The run that began the last back-off.
                    type: string
                  pausedUntil:
                    description: When that back-off ends.
                    type: string
                    format: date-time
                  cause:
                    description: Why it began.
                    type: string
                  softOnly:
                    description: Whether it stops only moves for soft rules.
                    type: boolean
            description: How the move goes.
