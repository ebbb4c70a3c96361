{{- define "app.name" -}}
{{ printf "%s-%s" .Chart.Name .Release.Name | replace "." "-" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "app.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
