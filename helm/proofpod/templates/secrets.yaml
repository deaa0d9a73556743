{{- if not .Values.signingKey.existingSecret }}
---
{{ include "proofpod.lastingSecret" (list . "signing-key" "key.pem" (genPrivateKey "ed25519")) }}
{{- end }}
{{- if not .Values.adminKey.existingSecret }}
---
{{ include "proofpod.lastingSecret" (list . "admin-key" "admin-key" (printf "pp_%s" (randAlphaNum 43))) }}
{{- end }}
{{- if not .Values.database.existingSecret }}
---
{{ include "proofpod.lastingSecret" (list . "postgres" "password" (randAlphaNum 32)) }}
{{- end }}
