apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: api }
spec:
  tls:
    - { hosts: [twinproof.example.com], secretName: twinproof-tls }
  rules:
    - host: twinproof.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: api, port: { name: http } }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: nothing-reaches-workers }
spec:
  podSelector:
    matchExpressions:
      - { key: app, operator: In, values: [worker, beat] }
  policyTypes: [Ingress]
