# Without this, kustomize 5.0 gives the policy an overlay's prefix, and leaves its binding with the old name.
nameReference:
  - kind: ValidatingAdmissionPolicy
    fieldSpecs:
      - {kind: ValidatingAdmissionPolicyBinding, path: spec/policyName}
