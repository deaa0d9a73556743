{{- $volumes := dict }}
{{- if not .Values.database.existingSecret }}{{ $_ := set $volumes "postgres" .Values.trial.databaseSize }}{{ end }}
{{- if not .Values.temporal.address }}{{ $_ := set $volumes "temporal" .Values.trial.temporalSize }}{{ end }}
{{- if not .Values.blobs.url }}{{ $_ := set $volumes "blobs" .Values.trial.blobsSize }}{{ end }}
{{- range $name, $size := $volumes }}
{{- $it := list $ $name }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "proofpod.metadata" $it | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $.Values.trial.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: {storage: {{ $size }}}
{{- if ne $name "blobs" }}
{{- $isDatabase := eq $name "postgres" }}
{{- $port := $isDatabase | ternary 5432 7233 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "proofpod.metadata" $it | nindent 2 }}
spec:
  selector:
    {{- include "proofpod.selector" $it | nindent 4 }}
  ports:
    - port: {{ $port }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "proofpod.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ $.Release.Name }}-{{ $name }}
  selector:
    matchLabels:
      {{- include "proofpod.selector" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "proofpod.selector" $it | nindent 8 }}
    spec:
      {{- include "proofpod.pod" $ | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: {{ $name }}
          {{- include "proofpod.container" (list $ ($isDatabase | ternary "postgres" "service")) | nindent 10 }}
          command: [bash, -c, {{ $.Files.Get (printf "files/%s.sh" $name) | toJson }}]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          {{- if $isDatabase }}
          env:
            {{- include "proofpod.secretVariable" (list "PGPASSWORD" (printf "%s-postgres" $.Release.Name) "password") | nindent 12 }}
          lifecycle:
            # On SIGTERM, PostgreSQL would wait for every client to leave.
            preStop: {exec: {command: [bash, -c, kill -INT 1]}}
          {{- end }}
          readinessProbe: {tcpSocket: {port: {{ $port }}}, periodSeconds: 3}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: {{ $.Release.Name }}-{{ $name }}}}
        - {name: tmp, emptyDir: {}}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "proofpod.metadata" $it | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "proofpod.selector" $it | nindent 6 }}
  ingress:
    - from:
        {{- range list "api" "signer" ($isDatabase | ternary "migrate" "worker") }}
        - podSelector:
            matchLabels:
              {{- include "proofpod.selector" (list $ .) | nindent 14 }}
        {{- end }}
{{- end }}
{{- end }}
{{- end }}
