apiVersion: demo.example.com/v1alpha1
kind: NodeBoard
metadata:
  name: sample
spec:
  replicaCount: 2
  page:
    title: Production nodes
