apiVersion: apps/v1
kind: Deployment
metadata:
  name: reaxis
spec:
  template:
    spec:
      containers:
        - name: server
          env:
            - name: REAXIS_TLS_CERT
              value: /etc/reaxis/tls/tls.crt
            - name: REAXIS_TLS_KEY
              value: /etc/reaxis/tls/tls.key
            - name: REAXIS_TOKEN_FILE
              value: /etc/reaxis/token/token
          # The kubelet's gRPC probes do not speak TLS.
          readinessProbe:
            grpc: null
            tcpSocket:
              port: grpc
          livenessProbe:
            grpc: null
            tcpSocket:
              port: grpc
          # Whole folders, for a file mounted by subPath would never see a renewed certificate.
          volumeMounts:
            - name: tls
              mountPath: /etc/reaxis/tls
              readOnly: true
            - name: token
              mountPath: /etc/reaxis/token
              readOnly: true
      volumes:
        - name: tls
          secret:
            secretName: reaxis-tls
        - name: token
          secret:
            secretName: reaxis-token
