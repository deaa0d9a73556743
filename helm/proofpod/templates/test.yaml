# `helm test`: the API answers, a signer has made a checkpoint, and the worker's account can run a sealed pod.
apiVersion: v1
kind: Pod
metadata:
  {{- include "proofpod.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "proofpod.pod" . | nindent 2 }}
  serviceAccountName: {{ .Release.Name }}-worker
  automountServiceAccountToken: true
  restartPolicy: Never
  containers:
    - name: test
      {{- include "proofpod.container" (list . "service") | nindent 6 }}
      {{- include "proofpod.jobResources" . | nindent 6 }}
      command:
        - bash
        - -ec
        - |
          curl -fsS http://{{ .Release.Name }}-api:8400/readyz
          curl -fsS http://{{ .Release.Name }}-api:8400/v1/log/checkpoint
          proofpod doctor --backend kubernetes
      env:
        {{- include "proofpod.sandboxEnv" . | nindent 8 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: cache, mountPath: /var/lib/proofpod}
  volumes:
    - {name: tmp, emptyDir: {}}
    - {name: cache, emptyDir: {}}
