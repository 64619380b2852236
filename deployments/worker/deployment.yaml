apiVersion: apps/v1
kind: Deployment
metadata: {name: vmflow-worker, namespace: vmflow}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: vmflow-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: vmflow-worker}
    spec:
      serviceAccountName: vmflow
      # A Service whose name begins with prefect would add variables that Prefect takes for its settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        # The image names its user. OpenShift chooses another, and would refuse one that is fixed here.
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: vmflow
          # Each run is a process of its own, so the limit on runs and the limit on memory go together.
          args: [vmflow, worker, --limit, "8", --with-healthcheck]
          envFrom:
            - configMapRef: {name: vmflow-worker}
            - secretRef: {name: vmflow-worker, optional: true}
          env:
            - {name: PREFECT_HOME, value: /tmp/prefect}
          ports: [{name: health, containerPort: 8080}]
          startupProbe:
            httpGet: {path: /health, port: health}
            periodSeconds: 5
            failureThreshold: 24
          readinessProbe:
            httpGet: {path: /health, port: health}
          # The check also fails while the Prefect server is away, and a restart ends the runs, so this one is patient.
          livenessProbe:
            httpGet: {path: /health, port: health}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 20
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
