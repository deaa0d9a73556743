{{- define "proofpod.sandboxNamespace" -}}
{{- $name := .Values.sandboxes.namespace | default (printf "%s-sandboxes" .Release.Name) -}}
{{- if eq $name .Release.Namespace }}{{ fail "sandboxes.namespace must not be the release's: a worker could mount the signing key there." }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "proofpod.image" -}}
{{- $root := index . 0 }}{{ $name := index . 1 -}}
{{- get $root.Values.images $name | required (printf "images.%s is missing. Add --set-json \"images=$(proofpod images --push --json service witness subject postgres)\"." $name) | quote -}}
{{- end }}

{{/* These take (list ROOT COMPONENT). */}}
{{- define "proofpod.selector" -}}
app.kubernetes.io/name: proofpod
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "proofpod.metadata" -}}
name: {{ (index . 0).Release.Name }}-{{ index . 1 }}
labels:
  {{- include "proofpod.selector" . | nindent 2 }}
{{- end }}

{{/* What every pod in the release's namespace has. It meets the Pod Security level `restricted`. */}}
{{- define "proofpod.pod" -}}
# Service links would make variables that read as our settings.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes (list ROOT IMAGE). */}}
{{- define "proofpod.container" -}}
image: {{ include "proofpod.image" . }}
imagePullPolicy: {{ (index . 0).Values.imagePullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "proofpod.jobResources" -}}
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
{{- end }}

{{/* Takes (list VARIABLE SECRET ENTRY). */}}
{{- define "proofpod.secretVariable" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}}
{{- end }}

{{/* Takes a dict, and leaves out what is empty. */}}
{{- define "proofpod.variables" -}}
{{- range $name, $value := . }}
{{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
{{- if $text }}
- {name: {{ $name }}, value: {{ $text | replace "$" "$$" | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "proofpod.databaseEnv" -}}
{{- if .Values.database.existingSecret -}}
{{ include "proofpod.secretVariable" (list "PROOFPOD_DATABASE_URL" .Values.database.existingSecret "url") }}
{{- else -}}
{{ include "proofpod.secretVariable" (list "PGPASSWORD" (printf "%s-postgres" .Release.Name) "password") }}
- {name: PROOFPOD_DATABASE_URL, value: "postgresql://proofpod@{{ .Release.Name }}-postgres/postgres"}
{{- end }}
{{- if .Values.database.caSecret }}
- {name: PGSSLROOTCERT, value: /etc/database/ca.crt}
{{- end }}
{{- end }}

{{- define "proofpod.serviceEnv" -}}
{{- $temporal := .Values.temporal }}{{ $blobs := .Values.blobs -}}
{{- $variables := dict
  "PROOFPOD_ALIVE_FILE" "/tmp/alive"
  "PROOFPOD_TEMPORAL_ADDRESS" ($temporal.address | default (printf "%s-temporal:7233" .Release.Name))
  "PROOFPOD_TEMPORAL_NAMESPACE" $temporal.namespace
  "PROOFPOD_TEMPORAL_TLS" $temporal.tls
  "PROOFPOD_TEMPORAL_CA_FILE" (empty $temporal.caSecret | ternary "" "/etc/temporal/ca.crt")
  "PROOFPOD_BLOB_URL" ($blobs.url | default "file:///blobs")
  "AWS_ENDPOINT_URL" $blobs.endpoint
  "AWS_REGION" $blobs.region
  "AWS_ALLOW_HTTP" (hasPrefix "http://" $blobs.endpoint | ternary "true" "") -}}
{{- if .Values.ingress.enabled }}
{{- $_ := set $variables "PROOFPOD_PUBLIC_URL" (printf "%s://%s" (empty .Values.ingress.tlsSecret | ternary "http" "https") .Values.ingress.host) }}
{{- end }}
{{- range $name, $value := .Values.settings }}{{ $_ := set $variables (printf "PROOFPOD_%s" $name) $value }}{{ end }}
{{- include "proofpod.variables" $variables }}
{{- with $temporal.apiKeySecret }}
{{ include "proofpod.secretVariable" (list "PROOFPOD_TEMPORAL_API_KEY" . "api-key") }}
{{- end }}
{{- end }}

{{- define "proofpod.sandboxEnv" -}}
{{- $pods := .Values.sandboxes -}}
{{- $variables := dict
  "PROOFPOD_NAMESPACE" (include "proofpod.sandboxNamespace" .)
  "PROOFPOD_WORKER_SLOTS" .Values.worker.slots
  "PROOFPOD_IMAGE_PREFIX" (dir (.Values.images.service | default ""))
  "PROOFPOD_IMAGE_PULL_POLICY" .Values.imagePullPolicy
  "PROOFPOD_IMAGE_PULL_SECRETS" .Values.imagePullSecrets
  "PROOFPOD_RUNTIME_CLASS" $pods.runtimeClass
  "PROOFPOD_NODE_SELECTOR" $pods.nodeSelector
  "PROOFPOD_TOLERATIONS" $pods.tolerations
  "PROOFPOD_CPU_REQUEST" $pods.cpuRequest
  "PROOFPOD_MEMORY_REQUEST" $pods.memoryRequest -}}
{{- range $name, $image := omit .Values.images "service" }}
{{- $_ := set $variables (printf "PROOFPOD_%s_IMAGE" (regexReplaceAll "[^a-z0-9]" $name "_" | upper)) $image }}
{{- end }}
{{- include "proofpod.variables" $variables }}
{{- end }}

{{- define "proofpod.adminSecret" -}}
{{ .Values.adminKey.existingSecret | default (printf "%s-admin-key" .Release.Name) }}
{{- end }}

{{/* Takes (list ROOT NAME ENTRY FRESH-VALUE). A value that is already in the cluster stays, even after an uninstall. */}}
{{- define "proofpod.lastingSecret" -}}
{{- $root := index . 0 }}{{ $name := index . 1 }}{{ $entry := index . 2 -}}
{{- $known := lookup "v1" "Secret" $root.Release.Namespace (printf "%s-%s" $root.Release.Name $name) -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "proofpod.metadata" (list $root $name) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
# So a tool that renders the chart with no view of the cluster fails, rather than replacing the value.
immutable: true
data:
  {{ $entry }}: {{ dig "data" $entry (index . 3 | b64enc) $known | quote }}
{{- end }}
