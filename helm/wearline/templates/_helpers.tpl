{{/* Cut at 55, which leaves room for "-metrics" within the 63 characters of a Service's name. */}}
{{- define "wearline.name" -}}
{{- $name := contains "wearline" .Release.Name | ternary .Release.Name (printf "%s-wearline" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes the root context and a component. */}}
{{- define "wearline.selector" -}}
app.kubernetes.io/name: wearline
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "wearline.labels" -}}
{{- $root := first . -}}
{{ include "wearline.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* The metadata of a resource that has the release's name. */}}
{{- define "wearline.metadata" -}}
name: {{ include "wearline.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "wearline.labels" (list . "server") | nindent 2 }}
{{- end -}}

{{/* Not empty if the autoscaler sets the number of replicas. */}}
{{- define "wearline.autoscales" -}}
{{- $said := .Values.autoscaling.enabled -}}
{{- if kindIs "bool" $said | ternary $said .Values.store.postgres.existingSecret -}}true{{- end -}}
{{- end -}}

{{- define "wearline.secretName" -}}
{{- .Values.auth.existingSecret | default (include "wearline.name" .) -}}
{{- end -}}

{{/* What the server's container and the test's have in common. */}}
{{- define "wearline.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end -}}

{{/* What the server's pod and the test's have in common. */}}
{{- define "wearline.pod" -}}
automountServiceAccountToken: false
# Service links would set WEARLINE_PORT=tcp://..., and other WEARLINE_* variables that are not settings.
enableServiceLinks: false
{{- $assigned := .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
securityContext: {{ $assigned | ternary (omit .Values.podSecurityContext "runAsUser" "runAsGroup" "fsGroup") .Values.podSecurityContext | toJson }}
{{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{/* The matcher for this release's series. Only the chart's own ServiceMonitor is known to label them. */}}
{{- define "wearline.matcher" -}}
{{- if .Values.serviceMonitor.enabled -}}
namespace="{{ .Release.Namespace }}", fleet="{{ include "wearline.name" . }}"
{{- else -}}
fleet=~".*"
{{- end -}}
{{- end -}}
