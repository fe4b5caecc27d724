# One image for the server and the runner. From the repository's root:
#   docker build --file deploy/Dockerfile --build-arg PACKAGES=@openai/codex --tag bulldog .
ARG BASE=node:24.21.0-trixie-slim@sha256:173f125896c3b47ddf056734c7ea789d04595a6a08769a8f78e0df642781fb66

FROM ${BASE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm pack --silent

FROM ${BASE}
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner=node --group=node /data
WORKDIR /opt/bulldog
COPY --from=build /src/bulldog-runner-*.tgz ./
# Harnesses and cloud SDKs, as npm names them.
ARG PACKAGES=
RUN npm install --global --no-audit --no-fund --cache .npm ./bulldog-runner-*.tgz $PACKAGES && rm -rf .npm

# Bulldog makes its home private, which it cannot do to the root of a volume that it does not own.
ENV HOME=/data BULLDOG_HOME=/data/bulldog
USER 1000:1000
WORKDIR /data
# An agent's orphaned processes need an init to reap them.
ENTRYPOINT ["tini", "--", "bulldog"]
CMD ["--help"]
