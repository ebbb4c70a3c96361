{{- define "nodeboard.name" -}}
{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Cluster-scoped objects carry the namespace, so that releases of one name do not collide. */}}
{{- define "nodeboard.clusterName" -}}
{{ .Chart.Name }}:{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end }}

{{- define "nodeboard.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "nodeboard.labels" -}}
{{ include "nodeboard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
