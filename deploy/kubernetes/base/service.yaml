# Headless: the name resolves to every ready replica and clients balance each call themselves.
# A cluster IP would pin all of a client's calls to one replica.
apiVersion: v1
kind: Service
metadata:
  name: reaxis
spec:
  clusterIP: None
  ports:
    - name: grpc
      port: 50051
      appProtocol: grpc
    - name: kserve
      port: 8001
      appProtocol: grpc
    - name: metrics
      port: 9090
