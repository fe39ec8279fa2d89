{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "wearline.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "wearline.selector" (list . "server") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: 8000
          protocol: TCP
      {{- with .Values.networkPolicy.from }}
      from:
        {{- toYaml . | nindent 8 }}
        - podSelector:
            matchLabels:
              {{- include "wearline.selector" (list $ "test") | nindent 14 }}
      {{- end }}
  {{- $egress := .Values.networkPolicy.egress }}
  {{- with .Values.store.postgres }}
  {{- if .existingSecret }}
  {{- /* OpenShift's DNS pods listen on 5353. */}}
  {{- $dns := list }}
  {{- range $port := list 53 5353 }}
  {{- $dns = concat $dns (list (dict "port" $port "protocol" "UDP") (dict "port" $port "protocol" "TCP")) }}
  {{- end }}
  {{- $egress = concat $egress (list (dict "ports" $dns) (dict "to" .to "ports" (list (dict "port" .port "protocol" "TCP")))) }}
  {{- end }}
  {{- end }}
  {{- with $egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
