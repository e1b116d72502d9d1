# In place of sqlite.yaml: three nodes on your PostgreSQL, which also holds the signing key.
# The Secret `cordon` has the keys `store` and `admin-token`.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cordon, namespace: cordon}
spec:
  replicas: 3
  selector: {matchLabels: {app: cordon}}
  template:
    metadata: {labels: {app: cordon}}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: cordon}}
      containers:
        - name: cordon
          image: your-registry.invalid/cordon:0.1.0
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: CORDON_NODE_URL, value: "http://$(POD_IP):7420"}
            - {name: CORDON_STORE, valueFrom: {secretKeyRef: {name: cordon, key: store}}}
            - {name: CORDON_ADMIN_TOKEN, valueFrom: {secretKeyRef: {name: cordon, key: admin-token}}}
            - {name: CORDON_PUBLIC_URL, value: "http://$(CORDON_SERVICE_HOST):7420"}
          ports: [{containerPort: 7420}]
          readinessProbe: {httpGet: {path: /readyz, port: 7420}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: 7420}, timeoutSeconds: 5, failureThreshold: 6}
          # Keeps answering until the Service has stopped sending to this node.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cordon, namespace: cordon}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: cordon}}
