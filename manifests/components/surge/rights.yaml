# Generated from the chart's surge.yaml by `make manifests`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: resettle-surge
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: surge
rules:
  # To detach a pod from its ReplicaSet, and to put it back. The policy resettle-surge refuses every other change.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  # To see whether a detached pod would fall out of a NetworkPolicy.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch]
  # To see whether a DaemonSet would adopt it.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: resettle-surge
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: surge
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
    - name: only-resettle
      expression: request.userInfo.username == "system:serviceaccount:resettle:resettle"
  variables:
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: oldLabels
      expression: oldObject.metadata.?labels.orValue({})
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
    - name: owners
      expression: object.metadata.?ownerReferences.orValue([])
    - name: oldOwners
      expression: oldObject.metadata.?ownerReferences.orValue([])
    - name: hash
      expression: variables.labels[?"pod-template-hash"]
    - name: oldHash
      expression: variables.oldLabels[?"pod-template-hash"]
    - name: cost
      expression: variables.annotations[?"controller.kubernetes.io/pod-deletion-cost"]
    - name: oldCost
      expression: variables.oldAnnotations[?"controller.kubernetes.io/pod-deletion-cost"]
    # What a detached pod records about how to put it back.
    - name: marks
      expression: |-
        [variables.labels[?"resettle.dev/detached"],
         variables.annotations[?"resettle.dev/detached-from"],
         variables.annotations[?"resettle.dev/detached-until"]]
    - name: oldMarks
      expression: |-
        [variables.oldLabels[?"resettle.dev/detached"],
         variables.oldAnnotations[?"resettle.dev/detached-from"],
         variables.oldAnnotations[?"resettle.dev/detached-until"]]
    # Each of these two lists has one item or none.
    - name: controllers
      expression: variables.oldOwners.filter(owner, owner.?controller.orValue(false))
    - name: replicaSets
      expression: variables.controllers.filter(owner, owner.apiVersion == "apps/v1" && owner.kind == "ReplicaSet")
    - name: detaches
      expression: variables.oldHash.hasValue() && !variables.hash.hasValue()
    - name: restores
      expression: variables.hash.hasValue() && !variables.oldHash.hasValue()
    - name: unmarked
      expression: variables.marks.all(mark, !mark.hasValue())
  validations:
    - message: resettle may not change a pod's spec.
      reason: Forbidden
      expression: object.spec == oldObject.spec
    # The API server rewrites managedFields with each patch.
    - message: resettle may not change a pod's finalizers or other metadata.
      reason: Forbidden
      expression: |-
        [dyn(oldObject.metadata), dyn(object.metadata)].all(side, side.all(key,
          key in ["labels","annotations","ownerReferences","managedFields"] ||
          dyn(object.metadata)[?key] == dyn(oldObject.metadata)[?key]))
    - message: resettle may change no label of a pod but pod-template-hash and resettle.dev/detached.
      reason: Forbidden
      expression: |-
        [variables.oldLabels, variables.labels].all(side, side.all(key,
          key in ["pod-template-hash","resettle.dev/detached"] ||
          variables.labels[?key] == variables.oldLabels[?key]))
    - message: resettle may change no annotation of a pod but its own two and the deletion cost.
      reason: Forbidden
      expression: |-
        [variables.oldAnnotations, variables.annotations].all(side, side.all(key,
          key in ["resettle.dev/detached-from","resettle.dev/detached-until","controller.kubernetes.io/pod-deletion-cost"] ||
          variables.annotations[?key] == variables.oldAnnotations[?key]))
    - message: resettle may detach only a pod that a ReplicaSet controls.
      reason: Forbidden
      expression: |-
        !variables.detaches || size(variables.replicaSets) == 1
    - message: To detach a pod, resettle must record its hash, its ReplicaSet and a deadline on it.
      reason: Forbidden
      expression: |-
        !variables.detaches ||
        variables.labels[?"resettle.dev/detached"] == variables.oldHash &&
        variables.replicaSets.all(owner,
          variables.annotations[?"resettle.dev/detached-from"].orValue("") == owner.name + "/" + owner.uid) &&
        variables.annotations[?"resettle.dev/detached-until"].orValue("").matches(
          "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-][0-9]{2}:[0-9]{2})$")
    - message: resettle may set pod-template-hash only on a detached pod, and only to the value that it had.
      reason: Forbidden
      expression: |-
        variables.hash == variables.oldHash ||
        variables.detaches ||
        variables.restores && variables.hash == variables.oldLabels[?"resettle.dev/detached"]
    - message: resettle may write its marks only as it detaches a pod, and remove them only together, once the pod is back.
      reason: Forbidden
      expression: |-
        variables.marks == variables.oldMarks ||
        variables.detaches ||
        variables.unmarked && variables.oldHash.hasValue() ||
        variables.unmarked && variables.restores && variables.owners != variables.oldOwners
    # So that the garbage collector removes a detached pod whose ReplicaSet is gone.
    - message: resettle may change a pod's owners only to give a detached pod back to the ReplicaSet that it came from.
      reason: Forbidden
      expression: |-
        variables.owners == variables.oldOwners ||
        variables.restores && variables.unmarked && size(variables.controllers) == 0 &&
        [variables.oldAnnotations[?"resettle.dev/detached-from"].orValue("").split("/")].all(recorded,
          size(recorded) == 2 &&
          dyn(variables.owners) == dyn(variables.oldOwners) + [{
            "apiVersion": dyn("apps/v1"), "kind": dyn("ReplicaSet"),
            "name": dyn(recorded[0]), "uid": dyn(recorded[1]), "controller": dyn(true)}])
    - message: resettle may only add or remove the deletion cost -2147483641, and only on a pod that a ReplicaSet controls.
      reason: Forbidden
      expression: |-
        variables.cost == variables.oldCost ||
        size(variables.replicaSets) == 1 &&
        [variables.cost, variables.oldCost].all(cost, !cost.hasValue() || cost.value() == "-2147483641")
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: resettle-surge
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: surge
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  policyName: resettle-surge
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: resettle-surge
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: surge
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resettle-surge}
subjects:
  # The ServiceAccount, by the same user name as in the policy. kustomize would move a subject of the kind
  # ServiceAccount to an overlay's namespace and leave the policy behind, so that nothing confined the right.
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:serviceaccount:resettle:resettle"}
