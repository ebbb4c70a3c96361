# What `generate bundle` reads.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/nodeboard-operator.clusterserviceversion.yaml
- ../default
- ../samples
