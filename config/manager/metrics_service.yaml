apiVersion: v1
kind: Service
metadata:
  name: metrics
  namespace: system
  labels:
    app.kubernetes.io/name: "nodeboard-operator"
spec:
  selector:
    app.kubernetes.io/name: "nodeboard-operator"
    control-plane: controller-manager
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
