# The HTTP API on KubeRay, at the service phototrace-serve-svc:8000. It needs the image of deploy/Dockerfile
# (Python 3.14), a secret named phototrace that holds PHOTOTRACE_DATABASE_URL and PHOTOTRACE_TOKEN, and a
# ReadWriteMany volume claim named phototrace-shared, where downloaded models outlast their pods.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: phototrace
spec:
  serveConfigV2: |
    applications:
      - name: phototrace
        route_prefix: /
        import_path: phototrace_serving.application:build
        args:
          embedding: {min_replicas: 1, max_replicas: 4, cpus: 1}
          graph: {min_replicas: 1, max_replicas: 8, cpus: 2, threads: 2}
          search: {min_replicas: 1, max_replicas: 4, cpus: 1}
          detection: {min_replicas: 1, max_replicas: 2, cpus: 0.5}
          captioner: {min_replicas: 0, max_replicas: 2, cpus: 2, threads: 2, gpus: 1}
  rayClusterConfig:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          securityContext: &owner {fsGroup: 1000}
          volumes: &volumes [{name: shared, persistentVolumeClaim: {claimName: phototrace-shared}}]
          containers:
            - name: head
              image: &image phototrace:0.3.0
              envFrom: &secret [{secretRef: {name: phototrace}}]
              volumeMounts: &mounts [{name: shared, mountPath: /data/huggingface, subPath: huggingface}]
              resources:
                limits: {cpu: 2, memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            securityContext: *owner
            volumes: *volumes
            containers:
              - name: worker
                image: *image
                envFrom: *secret
                volumeMounts: *mounts
                resources:
                  limits: {cpu: 8, memory: 24Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            securityContext: *owner
            volumes: *volumes
            containers:
              - name: worker
                image: *image
                envFrom: *secret
                volumeMounts: *mounts
                resources:
                  limits: {cpu: 2, memory: 16Gi, nvidia.com/gpu: 1}
