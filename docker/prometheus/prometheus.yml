global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: gapcast
    authorization:
      credentials_file: /run/secrets/gapcast_api_key
    static_configs:
      - targets: ["gapcast:8000"]
