apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "nodeboard.name" . }}
  labels:
    {{- include "nodeboard.labels" . | nindent 4 }}
data:
  page.json: {{ toJson .Values.page | quote }}
  index.html: |
    {{- .Files.Get "files/index.html" | trim | nindent 4 }}
