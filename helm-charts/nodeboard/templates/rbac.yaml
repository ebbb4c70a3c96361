apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "nodeboard.name" . }}
  labels:
    {{- include "nodeboard.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "nodeboard.clusterName" . }}
  labels:
    {{- include "nodeboard.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "nodeboard.clusterName" . }}
  labels:
    {{- include "nodeboard.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "nodeboard.clusterName" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "nodeboard.name" . }}
    namespace: {{ .Release.Namespace | quote }}
