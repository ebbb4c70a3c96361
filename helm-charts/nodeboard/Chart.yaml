apiVersion: v2
name: nodeboard
description: A web page that shows the cluster's nodes and whether they are ready
type: application
version: 0.1.0
appVersion: v1.34.3
