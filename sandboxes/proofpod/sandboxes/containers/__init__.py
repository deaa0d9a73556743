"""What the Docker and Kubernetes backends share: images, the plan of a pod, and moving files in and out."""
