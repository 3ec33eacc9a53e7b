# For an overlay that sets another namespace and uses any of the components. List this folder under its
# `transformers`, which run after the namespace is set. A component would run before that.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - transformer.yaml
