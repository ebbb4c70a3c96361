apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}-cache
spec:
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
      - name: cache
        image: registry.example.com/shop/cache:7
