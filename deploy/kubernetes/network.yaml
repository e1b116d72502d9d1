# Every pod in this namespace talks with Cordon and with nothing else, not even DNS.
apiVersion: v1
kind: Namespace
metadata:
  name: cordon
  labels:
    # Among much else this refuses hostNetwork, to which network policies do not apply.
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-through-cordon, namespace: cordon}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app: cordon}}
  egress:
    - to:
        - podSelector: {matchLabels: {app: cordon}}
      ports: [{port: 7420, protocol: TCP}]
---
# Cordon also takes calls from namespaces labelled cordon-client=true, where the defence and the
# monitoring run. It calls agents, tools, inspectors, its database and its other nodes, and any
# alert endpoint, collector, issuer or OAuth provider that you name.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: cordon, namespace: cordon}
spec:
  podSelector: {matchLabels: {app: cordon}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector: {matchLabels: {cordon-client: "true"}}
      ports: [{port: 7420, protocol: TCP}]
  egress:
    - {}
---
apiVersion: v1
kind: Service
metadata: {name: cordon, namespace: cordon}
spec:
  selector: {app: cordon}
  ports: [{name: http, port: 7420}]
