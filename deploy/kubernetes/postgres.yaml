# In place of sqlite.yaml: three nodes on your PostgreSQL. The Secret `cordon` holds what they
# share: store, admin-token and signing-key.pem.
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
      securityContext: {runAsNonRoot: true, fsGroup: 7420, seccompProfile: {type: RuntimeDefault}}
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
            - {name: CORDON_SIGNING_KEY, value: /etc/cordon/signing-key.pem}
          ports: [{containerPort: 7420}]
          readinessProbe: {httpGet: {path: /readyz, port: 7420}, periodSeconds: 2}
          livenessProbe: {tcpSocket: {port: 7420}, failureThreshold: 6}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: key, mountPath: /etc/cordon, readOnly: true}
            - {name: data, mountPath: /var/lib/cordon}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: key
          secret:
            secretName: cordon
            defaultMode: 288 # 0440
            items: [{key: signing-key.pem, path: signing-key.pem}]
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cordon, namespace: cordon}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: cordon}}
