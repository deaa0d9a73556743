{{- $commands := dict
  "api" (list "serve" "--host=0.0.0.0" "--port=8400")
  "worker" (list "worker" "--backend=kubernetes")
  "signer" (list "worker" "--role=signer") }}
{{- range $role, $command := $commands }}
{{- $own := get $.Values $role }}
{{- $it := list $ $role }}
{{- $databaseCa := and (ne $role "worker") $.Values.database.caSecret }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "proofpod.metadata" $it | nindent 2 }}
  annotations: {{ toJson $own.serviceAccountAnnotations }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "proofpod.metadata" $it | nindent 2 }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "proofpod.selector" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "proofpod.selector" $it | nindent 8 }}
        {{- if not $.Values.blobs.url }}
        proofpod/blob-volume: {{ $.Release.Name | quote }}
        {{- end }}
    spec:
      {{- include "proofpod.pod" $ | nindent 6 }}
      serviceAccountName: {{ $.Release.Name }}-{{ $role }}
      automountServiceAccountToken: {{ eq $role "worker" }}
      # Time for a worker to remove its pods.
      terminationGracePeriodSeconds: 90
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      {{- if $.Values.blobs.url }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "proofpod.selector" $it | nindent 14 }}
      {{- else }}
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  proofpod/blob-volume: {{ $.Release.Name | quote }}
      {{- end }}
      {{- if and (ne $role "worker") (not $.Values.database.existingSecret) }}
      initContainers:
        - name: await-database
          {{- include "proofpod.container" (list $ "postgres") | nindent 10 }}
          {{- include "proofpod.jobResources" $ | nindent 10 }}
          command: [bash, -c, "until /opt/toolchain/postgres/bin/pg_isready -h {{ $.Release.Name }}-postgres; do sleep 1; done"]
      {{- end }}
      containers:
        - name: {{ $role }}
          {{- include "proofpod.container" (list $ "service") | nindent 10 }}
          args: {{ toJson $command }}
          resources: {{ toJson $own.resources }}
          {{- with $.Values.blobs.existingSecret }}
          envFrom:
            - secretRef: {name: {{ . | quote }}}
          {{- end }}
          env:
            {{- include "proofpod.serviceEnv" $ | nindent 12 }}
            {{- if eq $role "worker" }}
            {{- include "proofpod.sandboxEnv" $ | nindent 12 }}
            {{- if hasSuffix "Gi" (toString $own.cacheSize) }}
            - {name: PROOFPOD_CACHE_GIB, value: {{ divf (trimSuffix "Gi" $own.cacheSize) 2 | quote }}}
            {{- end }}
            {{- else }}
            {{- include "proofpod.databaseEnv" $ | nindent 12 }}
            {{- end }}
            {{- if eq $role "signer" }}
            - {name: PROOFPOD_SIGNING_KEY, value: /etc/signing/key.pem}
            {{- else if eq $role "api" }}
            {{- include "proofpod.secretVariable" (list "PROOFPOD_ADMIN_KEY" (include "proofpod.adminSecret" $) "admin-key") | nindent 12 }}
            {{- include "proofpod.variables" (dict "FORWARDED_ALLOW_IPS" $.Values.ingress.trustedProxies) | nindent 12 }}
            {{- with $.Values.oidc }}
            {{- include "proofpod.variables" (dict "PROOFPOD_OIDC_ISSUER" .issuer "PROOFPOD_OIDC_CLIENT_ID" .clientId) | nindent 12 }}
            {{- with .existingSecret }}
            {{- include "proofpod.secretVariable" (list "PROOFPOD_OIDC_CLIENT_SECRET" . "client-secret") | nindent 12 }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- range $own.env }}
            - {{ toJson . }}
            {{- end }}
          {{- if eq $role "api" }}
          ports:
            - {name: http, containerPort: 8400}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20, timeoutSeconds: 10}
          lifecycle:
            # Until the Service has stopped sending requests here.
            preStop: {exec: {command: [sleep, "3"]}}
          {{- else }}
          startupProbe: {exec: {command: [test, -e, /tmp/alive]}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 100}
          livenessProbe:
            exec: {command: [bash, -c, 'test -n "$(find /tmp/alive -mmin -2)"']}
            periodSeconds: 30
            timeoutSeconds: 10
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: cache, mountPath: /var/lib/proofpod}
            {{- if not $.Values.blobs.url }}
            - {name: blobs, mountPath: /blobs}
            {{- end }}
            {{- if $databaseCa }}
            - {name: database-ca, mountPath: /etc/database, readOnly: true}
            {{- end }}
            {{- if $.Values.temporal.caSecret }}
            - {name: temporal-ca, mountPath: /etc/temporal, readOnly: true}
            {{- end }}
            {{- if eq $role "signer" }}
            - {name: signing-key, mountPath: /etc/signing, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: cache, emptyDir: {sizeLimit: {{ $own.cacheSize | default "1Gi" }}}}
        {{- if not $.Values.blobs.url }}
        - {name: blobs, persistentVolumeClaim: {claimName: {{ $.Release.Name }}-blobs}}
        {{- end }}
        {{- with $databaseCa }}
        - {name: database-ca, secret: {secretName: {{ . | quote }}}}
        {{- end }}
        {{- with $.Values.temporal.caSecret }}
        - {name: temporal-ca, secret: {secretName: {{ . | quote }}}}
        {{- end }}
        {{- if eq $role "signer" }}
        - name: signing-key
          secret:
            secretName: {{ $.Values.signingKey.existingSecret | default (printf "%s-signing-key" $.Release.Name) | quote }}
            defaultMode: 288 # 0440
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "proofpod.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "proofpod.selector" $it | nindent 6 }}
{{- if $own.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "proofpod.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $.Release.Name }}-{{ $role }}}
  minReplicas: {{ max 1 $own.replicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ $own.autoscaling.cpuPercent }}}}
    {{- range $own.autoscaling.metrics }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
