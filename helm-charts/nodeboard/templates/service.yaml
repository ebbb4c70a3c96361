apiVersion: v1
kind: Service
metadata:
  name: {{ include "nodeboard.name" . }}
  labels:
    {{- include "nodeboard.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "nodeboard.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
