apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "nodeboard.name" . }}
  labels:
    {{- include "nodeboard.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      {{- include "nodeboard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "nodeboard.labels" . | nindent 8 }}
      annotations:
        checksum/page: {{ include (print .Template.BasePath "/configmap.yaml") . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "nodeboard.name" . }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: nodeboard
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - proxy
            - --address=0.0.0.0
            - --port=8080
            - --accept-hosts=.*
            - --api-prefix=/api/
            - --accept-paths=^/api/v1/nodes$
            - --www=/www
            - --www-prefix=/
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /page.json
              port: http
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: page
              mountPath: /www
      volumes:
        - name: page
          configMap:
            name: {{ include "nodeboard.name" . }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
