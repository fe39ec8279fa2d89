# No image is published. Build the Dockerfile, push it, and name it here (docs/deploy.md).
image:
  repository: wearline
  tag: ""  # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []
fullnameOverride: ""

auth:
  # Off, anyone who can reach the service can clear an alert.
  enabled: true
  # A Secret of yours with the entries `api-key` and `metrics-key`. Empty, the chart makes keys once and keeps
  # them. A tool that renders with `helm template`, such as Argo CD, cannot read them back, and needs this.
  existingSecret: ""

# Your own model in place of the shipped one. Set configMap or volume.
model:
  configMap: ""  # the name of a ConfigMap, which holds up to 1 MiB
  volume: {}  # any volume source, such as {persistentVolumeClaim: {claimName: models, readOnly: true}}
  file: model.onnx  # the ConfigMap's entry, or the path within the volume

criticalThreshold: null  # P(critical) from which an asset is critical. Default: the model's own
maxAssets: 10000  # that a replica keeps track of for alerts; more than the fleet has
keepAliveSeconds: 75  # longer than the proxy in front keeps an idle connection
extraEnv: []  # other WEARLINE_* settings, as a container's env

shutdown:
  preStopSeconds: 10  # serves on, while proxies learn that the pod is going
  finalScrapeWaitSeconds: 45  # at most, for a scrape of the last predictions; 0 if nothing scrapes
  drainSeconds: 30  # for requests in progress

replicaCount: 2  # when autoscaling is off
autoscaling:
  enabled: true  # stays at minReplicas without a metrics server
  minReplicas: 2
  maxReplicas: 8
  targetCPUUtilizationPercentage: 70
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# A replica scores on one thread, so add replicas rather than cores.
resources:
  requests:
    cpu: 500m
    memory: 512Mi
  limits:
    memory: 768Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  seccompProfile:
    type: RuntimeDefault
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""  # without one, the API key crosses the network in clear
  annotations: {}  # allow bodies of 32 MiB here, if the controller's limit is lower

networkPolicy:
  enabled: true  # needs a network plugin that enforces it
  from: []  # peers that may connect, Prometheus and the ingress controller among them; empty allows all
  egress: []  # Wearline opens no connection; add rules for a sidecar that does

# These two need the Prometheus Operator's CRDs. kube-prometheus-stack selects on `release: <its release>`.
serviceMonitor:
  enabled: false
  labels: {}
  intervalSeconds: 15
prometheusRule:
  enabled: false
  labels: {}
  # Where on-call can open docs/alerts.md. The default is only its path in the source tree.
  runbookUrl: docs/alerts.md

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: true
  labels:
    grafana_dashboard: "1"
