{{- $model := .Values.model }}
{{- if and $model.configMap $model.volume }}
{{- fail "Set model.configMap or model.volume, not both." }}
{{- end }}
{{- $volume := $model.configMap | empty | ternary $model.volume (dict "configMap" (dict "name" $model.configMap)) }}
{{- $shutdown := .Values.shutdown }}
{{- $postgres := .Values.store.postgres.existingSecret }}
{{- $autoscales := include "wearline.autoscales" . }}
{{- $replicas := kindIs "invalid" .Values.replicaCount | ternary (empty $postgres | ternary 1 2) .Values.replicaCount | int }}
{{- if and (not $postgres) (or $autoscales (gt $replicas 1)) }}
{{- fail "SQLite allows one replica. For several, or for autoscaling, set store.postgres.existingSecret." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "wearline.metadata" . | nindent 2 }}
spec:
  {{- if not $autoscales }}
  replicas: {{ $replicas }}
  {{- end }}
  strategy:
    {{- if $postgres }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
    {{- else }}
    type: Recreate  # two pods must not hold the file at once
    {{- end }}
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
      terminationGracePeriodSeconds: {{ add $shutdown.preStopSeconds $shutdown.drainSeconds }}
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
            - name: WEARLINE_STORE
              {{- if $postgres }}
              valueFrom:
                secretKeyRef:
                  name: {{ quote $postgres }}
                  key: {{ quote .Values.store.postgres.key }}
              {{- else }}
              value: /data/wearline.db
              {{- end }}
            {{- with .Values.store.fleet }}
            - name: WEARLINE_FLEET
              value: {{ quote . }}
            {{- end }}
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
          {{- if or $volume (not $postgres) }}
          volumeMounts:
            {{- if not $postgres }}
            - name: store
              mountPath: /data
            {{- end }}
            {{- if $volume }}
            - name: model
              mountPath: /model
              readOnly: true
            {{- end }}
      volumes:
        {{- if not $postgres }}
        - name: store
          persistentVolumeClaim:
            claimName: {{ .Values.store.persistence.existingClaim | default (include "wearline.name" .) | quote }}
        {{- end }}
        {{- if $volume }}
        - name: model
          {{- toYaml $volume | nindent 10 }}
        {{- end }}
          {{- end }}
