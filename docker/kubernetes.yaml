# Expects the secret `gapcast` with the entry `api-key`, and the claim `gapcast-bundles`. See docs/operations.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gapcast
spec:
  # By default a new pod would wait for a spare GPU. With one replica, a rollout is therefore a short outage.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: gapcast}
  template:
    metadata:
      labels: {app: gapcast}
    spec:
      terminationGracePeriodSeconds: 90
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: gapcast
          image: gapcast:cuda
          args: [serve, /bundles]
          env:
            - name: GAPCAST_API_KEY
              valueFrom:
                secretKeyRef: {name: gapcast, key: api-key}
            - {name: GAPCAST_DRAIN_SECONDS, value: "10"}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: bundles, mountPath: /bundles, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      # A service called gapcast would otherwise set GAPCAST_PORT to its own address.
      enableServiceLinks: false
      volumes:
        - {name: bundles, persistentVolumeClaim: {claimName: gapcast-bundles}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: gapcast
  labels: {app: gapcast}
spec:
  selector: {app: gapcast}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Scales on the seconds that requests spend queued in each second, which is how many are waiting on average.
# prometheus-adapter serves the metric with the rule in docs/operations.md.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gapcast
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gapcast}
  minReplicas: 1
  maxReplicas: 8
  metrics:
    - type: Pods
      pods:
        metric: {name: gapcast_queue_seconds_per_second}
        target: {type: AverageValue, averageValue: "4"}
