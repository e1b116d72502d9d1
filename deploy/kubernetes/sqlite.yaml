# One Cordon, with its runs, admin token and signing key on a volume.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: cordon-data, namespace: cordon}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cordon, namespace: cordon}
spec:
  replicas: 1
  strategy: {type: Recreate} # A second server on the same folder refuses to start.
  selector: {matchLabels: {app: cordon}}
  template:
    metadata: {labels: {app: cordon}}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 7420
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cordon
          image: your-registry.invalid/cordon:0.1.0
          env:
            # Agents have no DNS, so their cards must name the Service's address.
            - {name: CORDON_PUBLIC_URL, value: "http://$(CORDON_SERVICE_HOST):7420"}
          ports: [{containerPort: 7420}]
          readinessProbe: {httpGet: {path: /readyz, port: 7420}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: 7420}, timeoutSeconds: 5, failureThreshold: 6}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: data, mountPath: /var/lib/cordon}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: cordon-data}}
        - {name: tmp, emptyDir: {}}
