# export GAPCAST_API_KEY=... GRAFANA_PASSWORD=...
# docker compose -f docker/compose.yaml --profile cpu up     (or --profile gpu)
name: gapcast

x-gapcast: &gapcast
  environment:
    GAPCAST_API_KEY: ${GAPCAST_API_KEY:?set GAPCAST_API_KEY}
    GAPCAST_MODELS: ${BUNDLES:+/bundles}
  volumes:
    - ${BUNDLES:-../models/pretrained}:/bundles:ro
  ports: ["127.0.0.1:8000:8000"]
  read_only: true
  tmpfs: [/tmp]
  restart: unless-stopped
  stop_grace_period: 60s

services:
  gapcast:
    <<: *gapcast
    profiles: [cpu]
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}

  gapcast-gpu:
    <<: *gapcast
    profiles: [gpu]
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}
    networks:
      default:
        aliases: [gapcast]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [gapcast_api_key]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set GRAFANA_PASSWORD}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/gapcast.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/gapcast.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/gapcast.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/gapcast.json:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

secrets:
  gapcast_api_key:
    environment: GAPCAST_API_KEY

volumes:
  prometheus:
