# serve run docker/ray.yaml, with GAPCAST_API_KEY set where Ray starts. See docs/operations.md.
http_options:
  host: 127.0.0.1
  port: 8000

applications:
  - name: gapcast
    import_path: gapcast.service.ray_serve:app
    runtime_env:
      env_vars:
        GAPCAST_THREADS: "1"
        # GAPCAST_MODELS: /bundles    # on every node
    deployments:
      - name: gapcast
        max_ongoing_requests: 64
        max_queued_requests: 256    # past this, the proxy answers 503
        ray_actor_options:
          num_cpus: 1
          num_gpus: 0    # the CPU, whatever the node has; 0.25 puts four replicas on a card
        autoscaling_config:
          min_replicas: 2
          max_replicas: 8
          target_ongoing_requests: 8
