apiVersion: v2
name: shop
description: "A chart with one of everything that packaging looks for: hooks, CRDs, lookups & roles"
version: 1.0.0
appVersion: "2.0"
kubeVersion: ">=1.23.0-0"
home: https://shop.example.com
keywords: [retail]
maintainers:
- {name: Shop maintainers, email: shop@example.com}
- {name: Without an address}
dependencies:
- {name: cache, version: 1.0.0, condition: cache.enabled}
