# For `serve deploy deploy/serve.yaml`. Every node needs phototrace installed, and PHOTOTRACE_DATABASE_URL and
# PHOTOTRACE_TOKEN in the environment that Ray was started in. docs/serving.md lists the settings under `args`.
proxy_location: EveryNode
http_options:
  host: 0.0.0.0
  port: 8000
applications:
  - name: phototrace
    route_prefix: /
    import_path: phototrace_serving.application:build
    args:
      embedding: {min_replicas: 1, max_replicas: 4, cpus: 1}
      graph: {min_replicas: 1, max_replicas: 8, cpus: 2, threads: 2}
      search: {min_replicas: 1, max_replicas: 4, cpus: 1}
      detection: {min_replicas: 1, max_replicas: 2, cpus: 0.5}
      captioner: {min_replicas: 0, max_replicas: 2, cpus: 4, threads: 4, gpus: 0}
