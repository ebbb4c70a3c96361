apiVersion: v1
kind: Service
metadata:
  name: {{ include "app.name" . }}
  labels:
    {{- include "app.selector" . | nindent 4 }}
spec:
  type: {{ .Values.service.type | quote }}
  selector:
    {{- include "app.selector" . | nindent 4 }}
  ports:
  - name: http
    port: {{ int .Values.service.port }}
    targetPort: http
