# kubectl apply --kustomize deploy/kubernetes. docs/deploy.md has the Secrets that it needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bulldog
resources: [namespace.yaml, server.yaml, runner.yaml]

images:
  # The image that you built from deploy/Dockerfile. No registry has this name.
  - name: bulldog
    newName: registry.invalid/bulldog
    newTag: 0.1.0

configMapGenerator:
  - name: bulldog
    literals:
      # Where people reach the server.
      - public-url=https://bulldog.bulldog.svc
      # Most clusters let no sandbox start in a restricted Pod, and runs are then refused. With 1 they go ahead, and
      # an agent can read all that its Pod holds: see docs/deploy.md.
      - isolated=0
