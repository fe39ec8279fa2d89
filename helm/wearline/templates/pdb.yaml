{{- if and .Values.podDisruptionBudget.enabled .Values.store.postgres.existingSecret }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "wearline.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "wearline.selector" (list . "server") | nindent 6 }}
{{- end }}
