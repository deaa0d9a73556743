# A second wall around sealed pods, for clusters that enforce NetworkPolicy. Download pods are not selected.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: proofpod-deny-all
spec:
  podSelector:
    matchLabels:
      proofpod/role: sandbox
  policyTypes: [Ingress, Egress]
