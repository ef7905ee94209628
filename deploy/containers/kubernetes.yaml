apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: coversweep
spec:
  scheduler:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
      automountServiceAccountToken: false
      volumes:
        - {name: secret, secret: {secretName: coversweep-keys, defaultMode: 288}}  # 0440
        - {name: keys, emptyDir: {medium: Memory}}
      initContainers:  # a mounted secret is readable by its group, which coversweep refuses
        - name: keys
          image: coversweep:local
          command: [install, -m, "600", /secret/certificate.pem, /secret/key.pem, /keys]
          volumeMounts: [{name: secret, mountPath: /secret}, {name: keys, mountPath: /keys}]
      containers:
        - name: scheduler
          image: coversweep:local
          args: [scheduler, --host, 0.0.0.0, --keys, /keys]
          volumeMounts: [{name: keys, mountPath: /keys, readOnly: true}]
          ports: [{name: tcp-comm, containerPort: 8786, protocol: TCP}]
          readinessProbe: {tcpSocket: {port: tcp-comm}, periodSeconds: 10}
    service:
      type: ClusterIP
      selector: {dask.org/cluster-name: coversweep, dask.org/component: scheduler}
      ports: [{name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}]
  worker:
    replicas: 4
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
      automountServiceAccountToken: false
      volumes:
        - {name: secret, secret: {secretName: coversweep-keys, defaultMode: 288}}  # 0440
        - {name: keys, emptyDir: {medium: Memory}}
      initContainers:  # a mounted secret is readable by its group, which coversweep refuses
        - name: keys
          image: coversweep:local
          command: [install, -m, "600", /secret/certificate.pem, /secret/key.pem, /keys]
          volumeMounts: [{name: secret, mountPath: /secret}, {name: keys, mountPath: /keys}]
      containers:
        - name: worker
          image: coversweep:local
          args: [worker, "tls://coversweep-scheduler:8786", --keys, /keys, --threads, "4", --memory, 7GB]
          volumeMounts: [{name: keys, mountPath: /keys, readOnly: true}]
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 8Gi}
