apiVersion: apps/v1
kind: Deployment
metadata:
  name: bulldog-server
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: bulldog-server }
  template:
    metadata:
      labels: { app.kubernetes.io/name: bulldog-server }
    spec:
      automountServiceAccountToken: false
      # Or the Service named bulldog would set BULLDOG_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: bulldog-server }
      containers:
        - name: server
          image: bulldog
          args: [serve, --host, $(POD_IP), --port, "7433", --tls-cert, /tls/tls.crt, --tls-key, /tls/tls.key]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - name: BULLDOG_PUBLIC_URL
              valueFrom:
                configMapKeyRef: { name: bulldog, key: public-url }
          envFrom:
            # BULLDOG_DATABASE_URL, and the keys of any environments.
            - secretRef: { name: bulldog-server }
          ports:
            - { name: https, containerPort: 7433 }
          startupProbe:
            httpGet: { scheme: HTTPS, port: https, path: /api/health }
            periodSeconds: 2
            failureThreshold: 150
          # Liveness does not ask the database, so an outage there restarts no replica.
          livenessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /api/health }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /api/ready }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Until the Service has stopped sending it requests.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: cache, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: tls, mountPath: /tls, readOnly: true }
      volumes:
        - { name: cache, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        - name: tls
          secret: { secretName: bulldog-tls, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: bulldog
spec:
  selector: { app.kubernetes.io/name: bulldog-server }
  ports:
    - { name: https, port: 443, targetPort: https }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bulldog-server
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: bulldog-server }
