"""The program inside the pod: it seals the network, plays the internet, drives the subject and watches it."""
