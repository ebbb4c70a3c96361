instances: 1
