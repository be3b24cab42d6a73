apiVersion: apps/v1
kind: Deployment
metadata:
  name: reaxis
spec:
  # The autoscaler sets the number of replicas.
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      # Service links would put variables named REAXIS_* among the server's settings.
      enableServiceLinks: false
      # The server drains within 28 s.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: reaxis
              app.kubernetes.io/component: server
      containers:
        - name: server
          image: reaxis
          imagePullPolicy: IfNotPresent
          env:
            - name: REAXIS_LOG_FORMAT
              value: json
            - name: REAXIS_MEMORY_LIMIT
              value: 2GiB
            - name: REAXIS_METRICS_LISTEN
              value: 0.0.0.0:9090
            - name: REAXIS_SPILL_LIMIT
              value: 16GiB
          ports:
            - name: grpc
              containerPort: 50051
            - name: metrics
              containerPort: 9090
          readinessProbe:
            grpc:
              port: 50051
            periodSeconds: 5
            timeoutSeconds: 2
          livenessProbe:
            grpc:
              port: 50051
            periodSeconds: 10
            timeoutSeconds: 5
          # The CPU limit sets the number of threads. The server stays within its memory limit plus
          # 128 MiB, and the rest is page cache for spilling.
          resources:
            requests:
              cpu: "2"
              memory: 2560Mi
              ephemeral-storage: 17Gi
            limits:
              cpu: "2"
              memory: 2560Mi
              ephemeral-storage: 17Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: spill
              mountPath: /spill
      volumes:
        - name: spill
          emptyDir: {}
