name: reaxis

x-reaxis: &reaxis
  image: reaxis
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *reaxis
    build: ..
    environment:
      REAXIS_KSERVE_LISTEN: 0.0.0.0:8001
      REAXIS_LOG_FORMAT: json
      REAXIS_MEMORY_LIMIT: 2GiB
      REAXIS_METRICS_LISTEN: 0.0.0.0:9090
      REAXIS_PIPELINES: /pipelines
      REAXIS_SPILL_LIMIT: 16GiB
    # The server stays within its memory limit plus 128 MiB. The rest is page cache for spilling.
    mem_limit: 2560m
    # There is no TLS and no token here, so the ports are for this host alone.
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8001:8001"]
    volumes: ["spill:/spill", "../pipelines:/pipelines:ro"]
    restart: unless-stopped
    # The server drains within 28 s, and Compose would kill it after 10.
    stop_grace_period: 30s

  # A caller: it sends a JPEG to a pipeline, and shows the shape of what comes back.
  step:
    <<: *reaxis
    pull_policy: never
    depends_on:
      server:
        condition: service_healthy
    environment:
      REAXIS_SERVER: server:50051
    volumes: ["../samples:/samples:ro"]
    working_dir: /samples
    entrypoint: [sh, -c]
    command: ["reaxis apply photo.jpg --pipeline classify --to npy -o - | reaxis info -"]
    healthcheck:
      disable: true

  prometheus:
    profiles: [metrics]
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus.yml:/etc/prometheus/prometheus.yml:ro"]

volumes:
  spill:
