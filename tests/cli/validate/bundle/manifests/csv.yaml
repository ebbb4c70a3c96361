apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: cache.v1.2.0
  annotations:
    alm-examples: '[{"apiVersion": "example.com/v1", "kind": "Cache"}]'
    capabilities: Basic Install
    categories: Database, Storage
    olm.skipRange: '>=1.0.0 <1.2.0'
spec:
  displayName: Cache
  version: 1.2.0
  replaces: cache.v1.1.0
  minKubeVersion: 1.25.0
  provider: {name: Example}
  maintainers: [{name: Example, email: cache@example.com}]
  links: [{name: Home, url: "https://example.com"}]
  icon: [{base64data: PHN2Zy8+, mediatype: image/svg+xml}]
  installModes:
  - {type: OwnNamespace, supported: true}
  - {type: AllNamespaces, supported: true}
  customresourcedefinitions:
    owned:
    - {name: caches.example.com, version: v1, kind: Cache}
  install:
    strategy: deployment
    spec:
      permissions:
      - serviceAccountName: cache
        rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]
      deployments:
      - name: cache-manager
        spec:
          selector: {matchLabels: {app: cache}}
          template:
            metadata: {labels: {app: cache, tier: control}}
            spec:
              serviceAccountName: "cache"
              volumes: [{name: scratch, emptyDir: {sizeLimit: "1e9"}}]
              containers:
              - name: manager
                image: example.com/cache:v1.2.0
                ports: [{name: webhook, containerPort: 9443}]
                resources: {requests: {cpu: 10m, memory: 64Mi}}
                volumeMounts: [{name: scratch, mountPath: /tmp}, {name: webhook-cert, mountPath: /tls}]
                env:
                - {name: RETRIES, value: "3"}
                - name: WATCH_NAMESPACE
                  valueFrom: {fieldRef: {fieldPath: "metadata.annotations['olm.targetNamespaces']"}}
  webhookdefinitions:
  - type: ValidatingAdmissionWebhook
    generateName: validate.example.com
    deploymentName: cache-manager
    targetPort: 9443
    webhookPath: /validate
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [caches]}]
