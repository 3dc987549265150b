# One run. A pod that dies is replaced, and the same command resumes.
apiVersion: batch/v1
kind: Job
metadata: {name: bigkpca-driver}
spec:
  backoffLimit: 10
  template:
    metadata:
      labels: {app: bigkpca, role: driver}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: driver
          image: bigkpca:0.2.0
          command: [bigkpca, run, de_stored, --out=/data/run, --wait=3600, "--scheduler=tls://bigkpca-scheduler:8786"]
          args: [--tls-ca-file=/tls/cert.pem, --tls-cert=/tls/cert.pem, --tls-key=/tls/key.pem]
          securityContext: {allowPrivilegeEscalation: false}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: tls, secret: {secretName: bigkpca-tls, defaultMode: 0440}}
        - {name: data, persistentVolumeClaim: {claimName: bigkpca-data}}
