apiVersion: apps/v1
kind: Deployment
metadata:
  name: chute
spec:
  replicas: 3
  # A daemon with a broken project never gets ready, and the old ones carry on.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      terminationGracePeriodSeconds: 45 # chute finishes the files in hand for up to 20 seconds
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set variables that begin with CHUTE_
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch # else each start walks the archive, and opens it to the group
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: chute}
      containers:
        - name: chute
          image: chute
          args: [run, --log-format=json]
          envFrom:
            - secretRef: {name: chute-environment}
          ports:
            - {name: http, containerPort: 8420}
          # chute waits for a database that is down, and may have tables to migrate.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 256Mi, ephemeral-storage: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: project, mountPath: /etc/chute/chute.yaml, subPath: chute.yaml, readOnly: true}
            - {name: schemas, mountPath: /etc/chute/schemas, readOnly: true}
            - {name: mappings, mountPath: /etc/chute/mappings, readOnly: true}
            - {name: subflows, mountPath: /etc/chute/subflows, readOnly: true}
            - {name: keys, mountPath: /etc/chute/keys, readOnly: true}
            - {name: data, mountPath: /var/lib/chute}
            - {name: tmp, mountPath: /tmp}
            - {name: archive, mountPath: /mnt/archive}
            - {name: files, mountPath: /var/spool/chute}
      volumes:
        - {name: project, configMap: {name: chute-project}}
        - {name: schemas, configMap: {name: chute-schemas}}
        - {name: mappings, configMap: {name: chute-mappings}}
        - {name: subflows, configMap: {name: chute-subflows}}
        - {name: keys, secret: {secretName: chute-keys, defaultMode: 0440}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: archive, persistentVolumeClaim: {claimName: chute-archive}}
        - {name: files, persistentVolumeClaim: {claimName: chute-files}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: chute
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # a database outage makes all unready, and must not block a drain
  selector:
    matchLabels: {app.kubernetes.io/name: chute}
