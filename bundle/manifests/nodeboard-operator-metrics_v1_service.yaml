apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: nodeboard-operator
  name: nodeboard-operator-metrics
spec:
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
  selector:
    app.kubernetes.io/name: nodeboard-operator
    control-plane: controller-manager
