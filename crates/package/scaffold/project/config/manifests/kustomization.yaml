# What `generate bundle` reads.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/@NAME@.clusterserviceversion.yaml
- ../default
- ../samples
