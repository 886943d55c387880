# Every daemon mounts both, so give them a storageClassName that offers ReadWriteMany.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: chute-archive
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
---
# Where partners' files arrive. It is not needed if all triggers are on servers.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: chute-files
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
