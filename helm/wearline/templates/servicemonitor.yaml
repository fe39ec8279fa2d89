{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "wearline.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      wearline/metrics: {{ include "wearline.name" . }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ int .Values.serviceMonitor.intervalSeconds }}s
      {{- if .Values.auth.enabled }}
      authorization:
        type: Bearer
        credentials:
          name: {{ include "wearline.secretName" . | quote }}
          key: metrics-key
      {{- end }}
      relabelings:
        - action: replace
          targetLabel: fleet
          replacement: {{ include "wearline.name" . }}
{{- end }}
