apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: nodeboard-operator-system
namePrefix: nodeboard-operator-
resources:
- ../crd
- ../rbac
- ../manager
