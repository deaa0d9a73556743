# Required: what `proofpod images --push --json service witness subject postgres` prints.
images: {}
imagePullPolicy: IfNotPresent
# Names of Secrets. Each must also be in the sandboxes' namespace.
imagePullSecrets: []

# Any setting in docs/service.md, without its PROOFPOD_ prefix, such as `POLL_SECONDS: 3600`.
settings: {}

# A Secret with the entry `key.pem`. Without one, the chart makes a key once and keeps it.
signingKey:
  existingSecret: ""
# A Secret with the entry `admin-key`: the first API key. Without one, the chart makes it once.
adminKey:
  existingSecret: ""

# Sign-in for people. Without an issuer, the pages take API keys only.
oidc:
  issuer: ""
  clientId: proofpod
  # A Secret with the entry `client-secret`.
  existingSecret: ""

# A Secret with the entry `url`. Without one, the chart runs a PostgreSQL for a trial.
database:
  existingSecret: ""
  # A Secret with the entry `ca.crt`, for `sslmode=verify-full`.
  caSecret: ""

# Without an address, the chart runs Temporal's development server for a trial.
temporal:
  address: ""
  namespace: default
  tls: false
  # A Secret with the entry `ca.crt`, for a private authority.
  caSecret: ""
  # A Secret with the entry `api-key`.
  apiKeySecret: ""

# s3://BUCKET/PREFIX. Without it, blobs go on a volume, for a trial, which holds all its users on one node.
blobs:
  url: ""
  endpoint: ""
  region: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Or annotate the service accounts.
  existingSecret: ""

trial:
  storageClass: ""
  databaseSize: 5Gi
  temporalSize: 5Gi
  blobsSize: 20Gi

api:
  replicas: 2
  resources:
    requests: {cpu: 200m, memory: 384Mi}
    limits: {memory: 1Gi}
  autoscaling: {enabled: false, maxReplicas: 6, cpuPercent: 70, metrics: []}
  serviceAccountAnnotations: {}
  env: []
  nodeSelector: {}
  tolerations: []

worker:
  replicas: 1
  # Stages that one worker runs at once.
  slots: 3
  # Unpacked subjects. Give it in Gi, and the cache is trimmed to half of it every hour.
  # A worker that outgrows it all the same is replaced, and its stages run again.
  cacheSize: 20Gi
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 4Gi}
  autoscaling: {enabled: false, maxReplicas: 10, cpuPercent: 70, metrics: []}
  serviceAccountAnnotations: {}
  # Mirrors and proxies go here: npm_config_registry, PIP_INDEX_URL, https_proxy.
  env: []
  nodeSelector: {}
  tolerations: []

signer:
  replicas: 1
  resources:
    requests: {cpu: 200m, memory: 384Mi}
    limits: {memory: 4Gi}
  autoscaling: {enabled: false, maxReplicas: 4, cpuPercent: 70, metrics: []}
  serviceAccountAnnotations: {}
  env: []
  nodeSelector: {}
  tolerations: []

sandboxes:
  # Default: RELEASE-sandboxes.
  namespace: ""
  # If false, make it yourself, at the Pod Security level `privileged`.
  createNamespace: true
  # Refuses privileged containers and access to the node, which that level would admit.
  admissionPolicy: true
  # The limit on pods follows the number of workers. Add other limits here, such as `requests.memory`.
  quota: {}
  runtimeClass: ""
  nodeSelector: {}
  tolerations: []
  cpuRequest: 250m
  # For each container. The smallest has a limit of 128Mi, which this must not exceed.
  memoryRequest: 128Mi

networkPolicy:
  enabled: true
  # Downloads reach DNS and public addresses. Add egress rules for a private mirror or proxy.
  downloadEgress: []

ingress:
  enabled: false
  host: ""
  className: ""
  annotations: {}
  tlsSecret: ""
  # The controller's addresses, with commas. Without them, all visitors share one rate limit.
  trustedProxies: ""
