# The key that the payment provider issued
apiKey:
# How many pods take orders
replicas: 1
image: registry.example.com/shop/web:2.0
runAsUser: 1001
workload: Deployment
ingress:
  enabled: false
  host: ""
priority:
  create: false
cache:
  enabled: false
extraObjects: []
