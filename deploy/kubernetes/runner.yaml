apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bulldog-runner
spec:
  replicas: 1
  serviceName: bulldog-runner
  podManagementPolicy: Parallel
  # A volume holds its runner's identity, outbox and checkouts.
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Retain, whenScaled: Retain }
  selector:
    matchLabels: { app.kubernetes.io/name: bulldog-runner }
  template:
    metadata:
      labels: { app.kubernetes.io/name: bulldog-runner }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # SIGTERM drains. This is a run's default hour, and time for its checks.
      terminationGracePeriodSeconds: 4500
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Or each start would change the mode of every file in every checkout.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: runner
          image: bulldog
          args:
            - runner
            - --connect=https://bulldog.bulldog.svc
            - --name=$(POD_NAME)
            - --label=kubernetes
            - --capacity=2
            - --health-host=$(POD_IP)
            - --health-port=7434
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - name: BULLDOG_ISOLATED
              valueFrom:
                configMapKeyRef: { name: bulldog, key: isolated }
            - { name: NODE_EXTRA_CA_CERTS, value: /tls/ca.crt }
          envFrom:
            # BULLDOG_TOKEN, provider keys, and whatever --env and --secret name.
            - secretRef: { name: bulldog-runner }
          ports:
            - { name: health, containerPort: 7434 }
          startupProbe:
            httpGet: { port: health, path: /api/health }
            periodSeconds: 2
            failureThreshold: 60
          # Agents and checks compete with the runner for the processor, and a restart interrupts them.
          livenessProbe:
            httpGet: { port: health, path: /api/health }
            timeoutSeconds: 10
            failureThreshold: 12
          readinessProbe:
            httpGet: { port: health, path: /api/ready }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: authority, mountPath: /tls, readOnly: true }
      volumes:
        - { name: tmp, emptyDir: {} }
        - name: authority
          secret:
            secretName: bulldog-tls
            # Never the server's key.
            items: [{ key: ca.crt, path: ca.crt }]
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: bulldog-runner
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: bulldog-runner }
