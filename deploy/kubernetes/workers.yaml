# Workers run strangers' code in bubblewrap, inside a pod that gVisor separates from the node.
# A worker checks for gVisor's kernel, and does not start without it.
apiVersion: apps/v1
kind: Deployment
metadata: { name: worker }
spec:
  replicas: 2
  selector:
    matchLabels: { app: worker }
  template:
    metadata:
      labels: { app: worker }
    spec:
      runtimeClassName: gvisor
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 660
      securityContext: { runAsNonRoot: true, fsGroup: 10001 }
      containers:
        - name: worker
          image: twinproof-worker
          args: [worker, --concurrency=1]
          envFrom:
            - configMapRef: { name: twinproof }
            - secretRef: { name: twinproof }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { cpu: "2", memory: 6Gi, ephemeral-storage: 40Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: cache, mountPath: /var/cache/twinproof }
      volumes:
        - { name: cache, emptyDir: { sizeLimit: 30Gi } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: beat }
spec:
  replicas: 1
  selector:
    matchLabels: { app: beat }
  template:
    metadata:
      labels: { app: beat }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: beat
          image: twinproof-api
          args: [worker, --beat]
          env:
            - name: TWINPROOF_REDIS_URL
              valueFrom:
                secretKeyRef: { name: twinproof, key: TWINPROOF_REDIS_URL }
          resources:
            requests: { cpu: 20m, memory: 128Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
