repo:
  namespace: coppice
  api: v2.0
