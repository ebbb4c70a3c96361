apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: @NAME@-system
namePrefix: @NAME@-
resources:
- ../crd
- ../rbac
- ../manager
