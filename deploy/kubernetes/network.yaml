apiVersion: v1
kind: Service
metadata:
  name: chute
spec:
  ports:
    - {name: http, port: 8420, targetPort: http}
---
# Only Prometheus reaches the pods. Probes and "kubectl port-forward" come from the node, and need no rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: chute
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: chute}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - {port: http}
