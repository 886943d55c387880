# Three daemons that share a project. PostgreSQL, NATS and the two Secrets are yours to make; see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: chute
labels:
  - pairs: {app.kubernetes.io/name: chute}
    includeSelectors: true
resources: [namespace.yaml, deployment.yaml, volumes.yaml, network.yaml]
images:
  - {name: chute, newName: registry.example.com/chute, newTag: v1.0.0}
# Each name gets a hash of the files, so a changed definition replaces the pods, one at a time.
configMapGenerator:
  - {name: chute-project, files: [chute.yaml]}
  - {name: chute-schemas, files: []}
  - {name: chute-mappings, files: []}
  - {name: chute-subflows, files: []}
