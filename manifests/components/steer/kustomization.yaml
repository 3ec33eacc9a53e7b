# Lets resettle patch nodes, to set and remove the taint resettle.dev/steering:PreferNoSchedule.
# A ValidatingAdmissionPolicy refuses every other change. See docs/install.md.
#
# Run `resettle undo` after you uninstall resettle, or before you take these rights away.
#
# An overlay that sets another namespace also needs manifests/follow-namespace, or the operator gets no right from this.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rights.yaml
configurations:
  - references.yaml
