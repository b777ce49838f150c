# Expects the secret `gapcast` with the entry `api-key`. See docs/operations.md.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: gapcast
spec:
  predictor:
    enableServiceLinks: false
    containers:
      - name: kserve-container
        image: gapcast:cpu
        # For your own bundles, add STORAGE_URI below, and /mnt/models after serve.
        args: [serve]
        env:
          - {name: PROTOCOL, value: v2}
          - name: GAPCAST_API_KEY
            valueFrom:
              secretKeyRef: {name: gapcast, key: api-key}
        ports:
          - {containerPort: 8000, protocol: TCP}
        readinessProbe:
          httpGet: {path: /v2/health/ready, port: 8000}
        livenessProbe:
          httpGet: {path: /v2/health/live, port: 8000}
          initialDelaySeconds: 30
          timeoutSeconds: 5
        resources:
          requests: {cpu: "1", memory: 2Gi}
          limits: {cpu: "2", memory: 4Gi}
