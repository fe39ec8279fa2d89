{{- $model := .Values.model }}
{{- if and $model.configMap $model.volume }}
{{- fail "Set model.configMap or model.volume, not both." }}
{{- end }}
{{- $volume := $model.configMap | empty | ternary $model.volume (dict "configMap" (dict "name" $model.configMap)) }}
{{- $shutdown := .Values.shutdown }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "wearline.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "wearline.selector" (list . "server") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "wearline.labels" (list . "server") | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "wearline.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $shutdown.preStopSeconds $shutdown.finalScrapeWaitSeconds $shutdown.drainSeconds }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "wearline.selector" (list . "server") | nindent 14 }}
      containers:
        - name: wearline
          {{- include "wearline.container" . | nindent 10 }}
          ports:
            - name: http
              containerPort: 8000
          env:
            - name: WEARLINE_PORT
              value: "8000"
            {{- with .Values.criticalThreshold }}
            - name: WEARLINE_CRITICAL_THRESHOLD
              value: {{ . | quote }}
            {{- end }}
            - name: WEARLINE_MAX_ASSETS
              value: {{ int .Values.maxAssets | quote }}
            - name: WEARLINE_KEEP_ALIVE
              value: {{ int .Values.keepAliveSeconds | quote }}
            - name: WEARLINE_FINAL_SCRAPE_WAIT
              value: {{ int $shutdown.finalScrapeWaitSeconds | quote }}
            {{- if .Values.auth.enabled }}
            - name: WEARLINE_API_KEY
              valueFrom:
                secretKeyRef:
                  name: {{ include "wearline.secretName" . | quote }}
                  key: api-key
            - name: WEARLINE_METRICS_KEY
              valueFrom:
                secretKeyRef:
                  name: {{ include "wearline.secretName" . | quote }}
                  key: metrics-key
                  optional: {{ not .Values.serviceMonitor.enabled }}
            {{- else }}
            - name: WEARLINE_ALLOW_ANONYMOUS
              value: "true"
            {{- end }}
            {{- if $volume }}
            - name: WEARLINE_MODEL
              value: {{ printf "/model/%s" $model.file | quote }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              exec:
                command: [sleep, {{ int $shutdown.preStopSeconds | quote }}]
          resources: {{ toJson .Values.resources }}
          {{- if $volume }}
          volumeMounts:
            - name: model
              mountPath: /model
              readOnly: true
      volumes:
        - name: model
          {{- toYaml $volume | nindent 10 }}
          {{- end }}
