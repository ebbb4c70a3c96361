apiVersion: apps/v1
kind: {{ if eq .Values.workload "StatefulSet" }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      serviceAccountName: shop
      securityContext: {runAsUser: {{ .Values.runAsUser }}}
      containers:
      - name: web
        image: {{ .Values.image }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  apiKey: {{ required "apiKey must be set" .Values.apiKey | quote }}
  quota: {{ lookup "v1" "ResourceQuota" .Release.Namespace "shop" | empty | quote }}
---
apiVersion: retail.example.com/v1
kind: Order
metadata:
  name: {{ .Release.Name }}
