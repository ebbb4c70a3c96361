# How many pods run
replicaCount: 1

image:
  # The application's image, without its tag
  repository: docker.io/nginxinc/nginx-unprivileged
  # Empty for the chart's appVersion
  tag: ""

# The port that the container listens on
containerPort: 8080

service:
  # ClusterIP, NodePort or LoadBalancer
  type: ClusterIP
  # The port that clients use
  port: 80

# The container's requests and limits
resources: {}
