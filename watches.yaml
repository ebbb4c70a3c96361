- group: demo.example.com
  version: v1alpha1
  kind: NodeBoard
  chart: helm-charts/nodeboard
