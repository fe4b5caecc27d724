#!/usr/bin/env bash
# Installs kube-apiserver, kubectl, etcd and Docker Compose from conda-forge in the given folder.
set -euo pipefail
folder=$1
[ ! -x "$folder/bin/kube-apiserver" ] || exit 0
command -v micromamba >/dev/null || { echo "The deployment tests need micromamba to fetch Kubernetes." >&2; exit 1; }
micromamba create --yes --quiet --prefix "$folder" --channel conda-forge \
  kubernetes-server=1.34 kubernetes-client=1.34 etcd docker-compose
