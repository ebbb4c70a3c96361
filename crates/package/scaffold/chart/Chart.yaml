apiVersion: v2
name: "@NAME@"
description: A web server behind a Service, to be replaced with your application
type: application
version: 0.1.0
appVersion: "1.27"
