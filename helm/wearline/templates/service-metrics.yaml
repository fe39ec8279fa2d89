# Every pod is scraped, ready or not, since it may hold critical verdicts that the store does not have yet.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "wearline.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "wearline.labels" (list . "metrics") | nindent 4 }}
    # The ServiceMonitor selects on this, since Argo CD overwrites the instance label.
    wearline/metrics: {{ include "wearline.name" . }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "wearline.selector" (list . "server") | nindent 4 }}
  ports:
    - name: http
      port: 8000
      targetPort: http
