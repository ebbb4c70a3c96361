apiVersion: welcome.example.com/v1alpha1
kind: Welcome
metadata:
  name: hello
spec:
  instances: 2
