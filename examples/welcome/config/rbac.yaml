# All that the operator needs, with WATCH_NAMESPACE set to the namespace that holds these.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: welcome-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: welcome-operator
rules:
  - apiGroups: [welcome.example.com]
    resources: [welcomes, welcomes/status]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [welcome.example.com]
    resources: [welcomes/finalizers]
    verbs: [update]
  # Secrets hold the release's revisions.
  - apiGroups: [""]
    resources: [secrets, services]
    verbs: [get, list, watch, create, patch, update, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, update, delete]
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [get, list, watch, create, patch, update, delete]
  # Replicas that an autoscaler sets are not drift.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: welcome-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: welcome-operator
subjects:
  - kind: ServiceAccount
    name: welcome-operator
