apiVersion: batch/v1
kind: Job
metadata:
  {{- include "proofpod.metadata" (list . "migrate") | nindent 2 }}
  annotations:
    # A trial's database does not exist before the install.
    helm.sh/hook: {{ empty .Values.database.existingSecret | ternary "post-install" "pre-install" }},pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 6
  template:
    metadata:
      labels:
        {{- include "proofpod.selector" (list . "migrate") | nindent 8 }}
    spec:
      {{- include "proofpod.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "proofpod.container" (list . "service") | nindent 10 }}
          {{- include "proofpod.jobResources" . | nindent 10 }}
          args: [migrate]
          env:
            {{- include "proofpod.databaseEnv" . | nindent 12 }}
      {{- with .Values.database.caSecret }}
          volumeMounts:
            - {name: database-ca, mountPath: /etc/database, readOnly: true}
      volumes:
        - {name: database-ca, secret: {secretName: {{ . | quote }}}}
      {{- end }}
---
# Removes expired pods that no retry has removed, such as those of a cancelled order whose worker was lost.
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "proofpod.metadata" (list . "sweep") | nindent 2 }}
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 0
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 600
      template:
        metadata:
          labels:
            {{- include "proofpod.selector" (list . "sweep") | nindent 12 }}
        spec:
          {{- include "proofpod.pod" . | nindent 10 }}
          serviceAccountName: {{ .Release.Name }}-worker
          automountServiceAccountToken: true
          restartPolicy: Never
          containers:
            - name: sweep
              {{- include "proofpod.container" (list . "service") | nindent 14 }}
              {{- include "proofpod.jobResources" . | nindent 14 }}
              args: [sweep, --backend=kubernetes]
              env:
                - {name: PROOFPOD_NAMESPACE, value: {{ include "proofpod.sandboxNamespace" . | quote }}}
