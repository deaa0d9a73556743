{{- $namespace := include "proofpod.sandboxNamespace" . }}
{{- $worker := .Values.worker }}
{{- if .Values.sandboxes.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels:
    # `baseline` forbids NET_ADMIN, which makes the seal, and SYS_PTRACE.
    pod-security.kubernetes.io/enforce: privileged
    istio-injection: disabled
{{- end }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "proofpod.metadata" (list . "sandboxes") | nindent 2 }}
  namespace: {{ $namespace }}
spec:
  {{- /* A slot runs one stage and one look for releases. As many again may be ending, or be a lost worker's. */}}
  {{- $workers := $worker.autoscaling.enabled | ternary $worker.autoscaling.maxReplicas $worker.replicas }}
  hard: {{ merge (dict) .Values.sandboxes.quota (dict "pods" (mul 4 (add1 $workers) $worker.slots | toString)) | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "proofpod.metadata" (list . "worker") | nindent 2 }}
  namespace: {{ $namespace }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "proofpod.metadata" (list . "worker") | nindent 2 }}
  namespace: {{ $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-worker}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-worker, namespace: {{ .Release.Namespace | quote }}}
{{- if .Values.sandboxes.admissionPolicy }}
---
# Without this, whoever can create a pod there can take the node, and with it the signing key.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $namespace }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  validations:
    - message: A sandbox pod shares nothing with its node.
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false)
        && !object.spec.?hostIPC.orValue(false) && object.spec.containers.all(c, !has(c.ports))
    - message: A sandbox pod has only emptyDir volumes.
      expression: object.spec.?volumes.orValue([]).all(v, has(v.emptyDir))
    - message: A sandbox pod has the default seccomp profile and no init container.
      expression: >-
        object.spec.?securityContext.?seccompProfile.?type.orValue('') == 'RuntimeDefault'
        && !has(object.spec.initContainers)
    - message: A sandbox container is unprivileged, and has only the capabilities of the seal and the tracer.
      expression: >-
        object.spec.containers.all(c, has(c.securityContext) && !c.securityContext.?privileged.orValue(false)
        && !has(c.securityContext.seccompProfile) && !has(c.securityContext.procMount)
        && c.securityContext.?capabilities.?add.orValue([]).all(name, name in
        ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'KILL', 'NET_ADMIN', 'SETGID', 'SETUID', 'SYS_PTRACE']))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $namespace }}
spec:
  policyName: {{ $namespace }}
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ $namespace }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "proofpod.metadata" (list . "deny-all") | nindent 2 }}
  namespace: {{ $namespace }}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "proofpod.metadata" (list . "downloads") | nindent 2 }}
  namespace: {{ $namespace }}
spec:
  podSelector:
    matchLabels: {proofpod/role: download}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
    {{- range .Values.networkPolicy.downloadEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
