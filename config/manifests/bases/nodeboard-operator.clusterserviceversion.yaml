apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Seamless Upgrades
    description: A web page that shows the cluster's nodes and whether they are ready
  name: nodeboard-operator.v0.0.0
spec:
  customresourcedefinitions:
    owned:
    - description: A release of nodeboard. A web page that shows the cluster's nodes
        and whether they are ready
      displayName: NodeBoard
      kind: NodeBoard
      name: nodeboards.demo.example.com
      statusDescriptors:
      - displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      version: v1alpha1
  description: |
    Nodeboard Operator installs, upgrades and removes a release for each resource.

    - **NodeBoard**: A release of nodeboard. A web page that shows the cluster's nodes and whether they are ready
  displayName: Nodeboard Operator
  icon:
  - base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCAzMiAzMiI+PHBhdGggZmlsbD0iIzMyNmNlNSIgZD0iTTE2IDFsMTMgNy41djE1TDE2IDMxIDMgMjMuNXYtMTV6Ii8+PC9zdmc+
    mediatype: image/svg+xml
  installModes:
  - supported: true
    type: OwnNamespace
  - supported: true
    type: SingleNamespace
  - supported: true
    type: MultiNamespace
  - supported: true
    type: AllNamespaces
  keywords:
  - nodeboard
  links: []
  maintainers: []
  maturity: alpha
  minKubeVersion: 1.19.0
  provider:
    name: example.com
