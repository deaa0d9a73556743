apiVersion: v1
kind: Service
metadata:
  {{- include "proofpod.metadata" (list . "api") | nindent 2 }}
spec:
  selector:
    {{- include "proofpod.selector" (list . "api") | nindent 4 }}
  ports:
    - {name: http, port: 8400, targetPort: http}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "proofpod.metadata" (list $ "api") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ .host | quote }}], secretName: {{ .tlsSecret | quote }}}
  {{- end }}
  rules:
    - host: {{ .host | required "ingress.host is missing." | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $.Release.Name }}-api, port: {name: http}}
{{- end }}
{{- end }}
