# An app with the debug server beside it. See docs/remote.md.
#   kubectl create secret generic mcp-discover-auth --from-literal=token="$(openssl rand -hex 32)"
#   kubectl apply -f deploy/sidecar.yaml
#   kubectl port-forward deployment/app 3001
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 1
  selector:
    matchLabels:
      app: app
  template:
    metadata:
      labels:
        app: app
    spec:
      shareProcessNamespace: true
      automountServiceAccountToken: false
      securityContext:
        # Both containers run as one user, which is all the privilege that the sidecar needs.
        runAsUser: 1654
        runAsGroup: 1654
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: app
          image: your-app:latest
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
        - name: mcp-discover
          # mcp-discover:alpine beside an app on Alpine.
          image: mcp-discover:debian
          # On loopback, only kubectl port-forward reaches it. Add --read-only to allow no more than reading.
          args: [--http, "127.0.0.1:3001"]
          env:
            - name: MCP_DISCOVER_TOKEN
              valueFrom:
                secretKeyRef:
                  name: mcp-discover-auth
                  key: token
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 1Gi
          volumeMounts:
            # For snapshots and dumps. The app does not share it.
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: scratch
          emptyDir: {}
