# One agent, to copy for each. In the run, its url is http://coder.cordon.svc:8000/.
apiVersion: apps/v1
kind: Deployment
metadata: {name: coder, namespace: cordon}
spec:
  selector: {matchLabels: {app: coder}}
  template:
    metadata: {labels: {app: coder}}
    spec:
      serviceAccountName: coder
      automountServiceAccountToken: false
      # With an `identity` in the run, this token serves in place of AGENT_TOKEN: docs/identity.md.
      volumes:
        - name: identity
          projected: {sources: [{serviceAccountToken: {audience: cordon, path: token}}]}
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: agent
          image: your-registry.invalid/agent:1
          env:
            # With no DNS, the address is that which Kubernetes gives for the Service `cordon`.
            - {name: PROXY_URL, value: "http://$(CORDON_SERVICE_HOST):7420"}
            - {name: AGENT_TOKEN, valueFrom: {secretKeyRef: {name: coder, key: token, optional: true}}}
          volumeMounts: [{name: identity, mountPath: /var/run/cordon, readOnly: true}]
          ports: [{containerPort: 8000}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: coder, namespace: cordon}
spec:
  selector: {app: coder}
  ports: [{name: http, port: 8000}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: coder, namespace: cordon}
