# API nodes and workers on a PostgreSQL that you provide. The secret rgraphd holds RGRAPH_API_KEYS
# and RGRAPH_DATABASE. See docs/deployment.md.
apiVersion: v1
kind: Service
metadata:
  name: rgraphd
spec:
  selector: {app: rgraphd, role: api}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rgraphd-api
spec:
  replicas: 2
  selector:
    matchLabels: {app: rgraphd, role: api}
  template:
    metadata:
      labels: {app: rgraphd, role: api}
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
          env:
            - {name: RGRAPH_ROLE, value: api}
          envFrom:
            - secretRef: {name: rgraphd}
          ports:
            - {name: http, containerPort: 8080}
          # The service sizes its threads and its memory budget from the limits.
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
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
          # Lets the Service stop sending requests here before the node begins to reject them.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
        # Only uploads in progress. All persistent data is in the database.
        - {name: data, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rgraphd-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: rgraphd, role: worker}
  template:
    metadata:
      labels: {app: rgraphd, role: worker}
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
          env:
            - {name: RGRAPH_ROLE, value: worker}
          envFrom:
            - secretRef: {name: rgraphd}
          ports:
            - {name: http, containerPort: 8080}
          # The service sizes its threads and its memory budget from the limits.
          resources:
            requests: {cpu: "4", memory: 8Gi}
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
        - {name: data, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rgraphd-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: rgraphd, role: api}
