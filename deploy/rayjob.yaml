# Trains on four GPUs, then removes its cluster. It needs the image of deploy/Dockerfile (Python 3.14), a secret
# named phototrace that holds PHOTOTRACE_DATABASE_URL, and a ReadWriteMany volume claim named phototrace-shared with
# the photos. Downloaded models are kept there too. For a search or an evaluation, change the entrypoint.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: phototrace-train
spec:
  entrypoint: phototrace train tae /shared/photos --workers 4 --storage /shared/checkpoints
  shutdownAfterJobFinishes: true
  backoffLimit: 2 # The same command resumes from its last checkpoint.
  rayClusterSpec:
    rayVersion: "2.61.0"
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
              volumeMounts: &mounts
                - {name: shared, mountPath: /shared}
                - {name: shared, mountPath: /data/huggingface, subPath: huggingface}
              resources:
                limits: {cpu: 2, memory: 8Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 4
        minReplicas: 4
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
                  limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
