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
      # This covers the preStop pause of 10 s, and then the drain of at most 28 s.
      terminationGracePeriodSeconds: 40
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
            - name: REAXIS_KSERVE_LISTEN
              value: 0.0.0.0:8001
            - name: REAXIS_LOG_FORMAT
              value: json
            - name: REAXIS_MEMORY_LIMIT
              value: 2GiB
            - name: REAXIS_METRICS_LISTEN
              value: 0.0.0.0:9090
            - name: REAXIS_PIPELINES
              value: /etc/reaxis/pipelines
            # Only this bounds spill. Spill files have no name, so the kubelet does not count them
            # toward an ephemeral-storage limit or a volume's sizeLimit.
            - name: REAXIS_SPILL_LIMIT
              value: 16GiB
          ports:
            - name: grpc
              containerPort: 50051
            - name: kserve
              containerPort: 8001
            - name: metrics
              containerPort: 9090
          # A drain makes clients resolve the Service's name again. The pause lets the pod's address
          # leave DNS first, and the pod serves meanwhile.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "10"]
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
          # 128 MiB, and the rest is page cache for spilling. The request for ephemeral storage puts
          # the pod on a node that has room for its spill.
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
            - name: pipelines
              mountPath: /etc/reaxis/pipelines
              readOnly: true
      volumes:
        - name: pipelines
          configMap:
            name: reaxis-pipelines
        - name: spill
          emptyDir: {}
