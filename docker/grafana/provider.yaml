apiVersion: 1
providers:
  - {name: gapcast, type: file, options: {path: /etc/grafana/dashboards}}
