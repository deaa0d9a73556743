"""Pods on a Kubernetes cluster, one for each world. The seal does not rely on NetworkPolicy."""
