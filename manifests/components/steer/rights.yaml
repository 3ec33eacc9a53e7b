# Generated from the chart's steer.yaml by `make manifests`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: resettle-steer
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: steer
rules:
  # To set and remove one soft taint. The policy resettle-steer refuses every other change.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: resettle-steer
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: steer
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
  matchConditions:
    - name: only-resettle
      expression: request.userInfo.username == "system:serviceaccount:resettle:resettle"
  variables:
    - name: taints
      expression: object.spec.?taints.orValue([])
    - name: oldTaints
      expression: oldObject.spec.?taints.orValue([])
  validations:
    - message: resettle may change nothing in a node's spec but its own taint.
      reason: Forbidden
      expression: |-
        [dyn(oldObject.spec), dyn(object.spec)].all(side, side.all(key,
          key in ["taints"] ||
          dyn(object.spec)[?key] == dyn(oldObject.spec)[?key]))
    # The API server rewrites managedFields with each patch.
    - message: resettle may not change a node's labels, annotations or other metadata.
      reason: Forbidden
      expression: |-
        [dyn(oldObject.metadata), dyn(object.metadata)].all(side, side.all(key,
          key in ["managedFields"] ||
          dyn(object.metadata)[?key] == dyn(oldObject.metadata)[?key]))
    - message: The taint resettle.dev/steering must have the effect PreferNoSchedule, and a time in seconds as its value.
      reason: Forbidden
      expression: |-
        variables.taints.all(taint,
          taint.key != "resettle.dev/steering" ||
          taint in variables.oldTaints ||
          taint.effect == "PreferNoSchedule" && taint.?value.orValue("").matches("^[0-9]+$") && !has(taint.timeAdded))
    - message: resettle may not add, change or remove any taint but resettle.dev/steering:PreferNoSchedule.
      reason: Forbidden
      expression: |-
        variables.taints.filter(taint, taint.key != "resettle.dev/steering" || taint.effect != "PreferNoSchedule") ==
        variables.oldTaints.filter(taint, taint.key != "resettle.dev/steering" || taint.effect != "PreferNoSchedule")
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: resettle-steer
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: steer
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  policyName: resettle-steer
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: resettle-steer
  labels:
    app.kubernetes.io/name: resettle
    app.kubernetes.io/component: steer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resettle-steer}
subjects:
  # The ServiceAccount, by the same user name as in the policy. kustomize would move a subject of the kind
  # ServiceAccount to an overlay's namespace and leave the policy behind, so that nothing confined the right.
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:serviceaccount:resettle:resettle"}
