# Postgres, Redis and S3 are yours to provide. Their settings go in a Secret named twinproof: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: twinproof
resources: [api.yaml, workers.yaml, network.yaml]
images:
  - { name: twinproof-api, newName: registry.example.com/twinproof-api, newTag: 0.2.0 }
  - { name: twinproof-worker, newName: registry.example.com/twinproof-worker, newTag: 0.2.0 }
configMapGenerator:
  - name: twinproof
    literals:
      - TWINPROOF_PUBLIC_URL=https://twinproof.example.com
      - TWINPROOF_TRUSTED_PROXIES=10.0.0.0/8
      - TWINPROOF_S3_BUCKET=twinproof
