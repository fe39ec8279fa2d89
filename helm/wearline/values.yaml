enabled: true  # for the `condition` of a chart that depends on this one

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
maxAssets: 50000  # critical assets that are shown to Prometheus
keepAliveSeconds: 75  # longer than the proxy in front keeps an idle connection
extraEnv: []  # other WEARLINE_* settings, as a container's env

# One replica keeps SQLite on a claim. With PostgreSQL there is no claim, and there may be several.
store:
  fleet: ""  # default: the one that suits the model
  persistence:
    size: 10Gi
    storageClass: ""  # default: the cluster's. SQLite needs a block device, not NFS
    existingClaim: ""  # empty, the chart makes one, which an uninstall leaves
  postgres:
    existingSecret: ""  # a Secret of yours that holds postgresql://user:password@host/database
    key: url
    port: 5432  # that the network policy lets the pods reach
    to: []  # the peers at which they may reach it; empty allows any

shutdown:
  preStopSeconds: 10  # serves on, while proxies learn that the pod is going
  drainSeconds: 30  # for requests in progress

replicaCount: null  # when autoscaling is off. Default: 1, or 2 with PostgreSQL
autoscaling:
  enabled: null  # default: on with PostgreSQL, which it needs. Stays at minReplicas without a metrics server
  minReplicas: 2
  maxReplicas: 8
  targetCPUUtilizationPercentage: 70
podDisruptionBudget:
  enabled: true  # with PostgreSQL
  maxUnavailable: 1

# A replica scores on one thread, so add replicas rather than cores.
resources:
  requests:
    cpu: 500m
    memory: 512Mi
  limits:
    memory: 768Mi

# Where the cluster is OpenShift, which assigns them, the three ids are left out.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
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
  egress: []  # beside those for PostgreSQL and DNS, which are all that Wearline calls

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
