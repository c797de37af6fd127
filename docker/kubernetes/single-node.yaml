# One node with its data on a volume. The secret rgraphd holds RGRAPH_API_KEYS.
# See docs/deployment.md.
apiVersion: v1
kind: Service
metadata:
  name: rgraphd
spec:
  selector: {app: rgraphd, role: all}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rgraphd
spec:
  # One process locks the data directory. For more nodes, use cluster.yaml.
  replicas: 1
  serviceName: rgraphd
  selector:
    matchLabels: {app: rgraphd, role: all}
  template:
    metadata:
      labels: {app: rgraphd, role: all}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rgraphd
          image: rgraphd:0.3.0
          envFrom:
            - secretRef: {name: rgraphd}
          ports:
            - {name: http, containerPort: 8080}
          # The service sizes its threads and its memory budget from the limits.
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi}
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 900  # an upgrade first migrates the store
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
