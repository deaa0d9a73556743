apiVersion: v2
name: proofpod
description: Runs MCP servers and agent skills in sealed pods and signs what they really did.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
