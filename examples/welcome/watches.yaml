- group: welcome.example.com
  version: v1alpha1
  kind: Welcome
  role: welcome
