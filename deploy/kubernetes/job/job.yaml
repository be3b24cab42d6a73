# A caller of the pipeline top5. A real one mounts its files and writes its result with -o.
apiVersion: batch/v1
kind: Job
metadata:
  name: reaxis-example
spec:
  # Exit code 2 means a mistake in the request, which no retry mends.
  podFailurePolicy:
    rules:
      - action: FailJob
        onExitCodes:
          operator: In
          values: [2]
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reaxis
        app.kubernetes.io/component: example
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: step
          image: reaxis
          imagePullPolicy: IfNotPresent
          env:
            - name: REAXIS_SERVER
              value: reaxis:50051
          command: [sh, -c]
          args: ["echo '[1,6,2,5,3,4]' | reaxis apply - --dtype float32 --pipeline top5 --json"]
          # With a server, the CLI holds under 256 MiB whatever the size of its files.
          resources:
            requests:
              cpu: 500m
              memory: 320Mi
            limits:
              memory: 320Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
