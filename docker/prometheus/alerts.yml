groups:
  - name: gapcast-service
    rules:
      - alert: GapcastDown
        expr: up{job="gapcast"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot be scraped"}

      # A pod that vanishes takes its target with it, so `up` is never 0. The second half needs kube-state-metrics.
      - alert: GapcastMissing
        expr: |
          absent(up{job="gapcast"})
            or sum(kube_deployment_status_replicas_available{deployment="gapcast"})
              < sum(kube_deployment_spec_replicas{deployment="gapcast"})
        for: 5m
        labels: {severity: page}
        annotations: {summary: Fewer servers are there than should be}

      - alert: GapcastFailing
        expr: |
          sum(rate(gapcast_request_duration_seconds_count{status="500"}[5m]))
            / sum(rate(gapcast_request_duration_seconds_count{model!=""}[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations: {summary: Over 1% of requests fail}

      - alert: GapcastOverloaded
        expr: sum(rate(gapcast_rejections_total{code="queue_full"}[5m])) > 0.1
        for: 5m
        labels: {severity: page}
        annotations: {summary: Requests are refused with 429}

      - alert: GapcastQueueing
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(gapcast_phase_duration_seconds_bucket{phase="queue"}[5m]))) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: One request in 20 queues for over 250 ms}

      - alert: GapcastBundleRefused
        expr: max by (model) (gapcast_bundle_refused) == 1
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: "The bundle of {{ $labels.model }} on disk cannot be served"}

      - alert: GapcastFolderGone
        expr: max(gapcast_folders_missing) > 0
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: "A served folder is gone, and its models would not outlast a restart"}

      - alert: GapcastOnTheCpu
        expr: max by (model) (gapcast_device_fallback) == 1
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.model }} runs on the CPU, since the GPU failed"}

  - name: gapcast-fit
    rules:
      - alert: GapcastIntervalsUnderCover
        expr: |
          sum by (model) (increase(gapcast_covered_cells_total[1h]))
            / (sum by (model) (increase(gapcast_checked_cells_total[1h])) > 2000) < 0.8
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "The 90% intervals of {{ $labels.model }} cover under 80%"}

      - alert: GapcastOutsideTrainingRange
        expr: |
          sum by (model) (increase(gapcast_outlying_cells_total[1h]))
            / (sum by (model) (increase(gapcast_cells_total[1h]) - increase(gapcast_missing_cells_total[1h])) > 2000) > 0.05
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "Over 5% of the readings sent to {{ $labels.model }} are outside its training range"}

      - alert: GapcastMoreCellsMissing
        expr: |
          sum by (model) (increase(gapcast_missing_cells_total[1h])) / sum by (model) (increase(gapcast_cells_total[1h]))
            - sum by (model) (increase(gapcast_missing_cells_total[1d] offset 1h))
              / sum by (model) (increase(gapcast_cells_total[1d] offset 1h)) > 0.2
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.model }} is sent far more gaps than a day ago"}
