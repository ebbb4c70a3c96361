replicaCount: 1

page:
  title: Nodes
  refreshSeconds: 10

# `kubectl proxy` serves the page, and passes its one query on to the API server.
image:
  repository: registry.k8s.io/kubectl
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

service:
  # The page has no login: whoever reaches the Service can list the nodes.
  type: ClusterIP
  port: 80

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi

podAnnotations: {}
nodeSelector: {}
