# Each alert is silent while all is well, and then fires. `promtool test rules alerts_test.yml`
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="gapcast",instance="a"}', values: 1x5 0x9}
    alert_rule_test:
      - {alertname: GapcastDown, eval_time: 6m}
      - alertname: GapcastDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: page, job: gapcast, instance: a}
            exp_annotations: {summary: a cannot be scraped}

  - interval: 1m
    input_series:
      - {series: 'gapcast_request_duration_seconds_count{model="ward",status="200"}', values: 0+1000x40}
      - {series: 'gapcast_request_duration_seconds_count{model="ward",status="500"}', values: 0+1x20 21+50x19}
    alert_rule_test:
      - {alertname: GapcastFailing, eval_time: 20m}
      - alertname: GapcastFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: Over 1% of requests fail}

  - interval: 1m
    input_series:
      - {series: 'gapcast_rejections_total{code="queue_full"}', values: 0+1x20 21+60x19}
    alert_rule_test:
      - {alertname: GapcastOverloaded, eval_time: 20m}
      - alertname: GapcastOverloaded
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: Requests are refused with 429}

  - interval: 1m
    input_series:
      - {series: 'gapcast_phase_duration_seconds_bucket{phase="queue",le="0.1"}', values: 0+100x20 2000+50x19}
      - {series: 'gapcast_phase_duration_seconds_bucket{phase="queue",le="1.0"}', values: 0+100x40}
      - {series: 'gapcast_phase_duration_seconds_bucket{phase="queue",le="+Inf"}', values: 0+100x40}
    alert_rule_test:
      - {alertname: GapcastQueueing, eval_time: 20m}
      - alertname: GapcastQueueing
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: One request in 20 queues for over 250 ms}

  - interval: 1m
    input_series:
      - {series: 'gapcast_bundle_refused{model="ward"}', values: 1x9}
    alert_rule_test:
      - {alertname: GapcastBundleRefused, eval_time: 1m}
      - alertname: GapcastBundleRefused
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: ticket, model: ward}
            exp_annotations: {summary: The bundle of ward on disk cannot be served}

  - interval: 1m
    input_series:
      - {series: 'gapcast_checked_cells_total{model="ward"}', values: 0+100x240}
      - {series: 'gapcast_covered_cells_total{model="ward"}', values: 0+90x120 10860+60x119}
    alert_rule_test:
      - {alertname: GapcastIntervalsUnderCover, eval_time: 120m}
      - alertname: GapcastIntervalsUnderCover
        eval_time: 230m
        exp_alerts:
          - exp_labels: {severity: ticket, model: ward}
            exp_annotations: {summary: The 90% intervals of ward cover under 80%}

  - interval: 1m
    input_series:
      - {series: 'gapcast_cells_total{model="ward"}', values: 0+200x240}
      - {series: 'gapcast_missing_cells_total{model="ward"}', values: 0+100x240}
      - {series: 'gapcast_outlying_cells_total{model="ward"}', values: 0+1x120 130+10x119}
    alert_rule_test:
      - {alertname: GapcastOutsideTrainingRange, eval_time: 120m}
      - alertname: GapcastOutsideTrainingRange
        eval_time: 230m
        exp_alerts:
          - exp_labels: {severity: ticket, model: ward}
            exp_annotations: {summary: Over 5% of the readings sent to ward are outside its training range}

  - interval: 1m
    input_series:
      - {series: 'gapcast_cells_total{model="ward"}', values: 0+100x400}
      - {series: 'gapcast_missing_cells_total{model="ward"}', values: 0+10x300 3070+70x99}
    alert_rule_test:
      - {alertname: GapcastMoreCellsMissing, eval_time: 300m}
      - alertname: GapcastMoreCellsMissing
        eval_time: 390m
        exp_alerts:
          - exp_labels: {severity: ticket, model: ward}
            exp_annotations: {summary: ward is sent far more gaps than a day ago}

  - interval: 1m
    input_series:
      - {series: 'up{job="gapcast",instance="a"}', values: 1x20 stale}
      - {series: 'kube_deployment_spec_replicas{deployment="gapcast"}', values: 2x20 stale}
      - {series: 'kube_deployment_status_replicas_available{deployment="gapcast"}', values: 2x8 1x11 stale}
    alert_rule_test:
      - {alertname: GapcastMissing, eval_time: 8m}
      - alertname: GapcastMissing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: Fewer servers are there than should be}
      - alertname: GapcastMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: page, job: gapcast}
            exp_annotations: {summary: Fewer servers are there than should be}

  - interval: 1m
    input_series:
      - {series: gapcast_folders_missing, values: 0x5 1x9}
      - {series: 'gapcast_device_fallback{model="ward"}', values: 0x5 1x9}
    alert_rule_test:
      - {alertname: GapcastFolderGone, eval_time: 5m}
      - {alertname: GapcastOnTheCpu, eval_time: 5m}
      - alertname: GapcastFolderGone
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "A served folder is gone, and its models would not outlast a restart"}
      - alertname: GapcastOnTheCpu
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: ticket, model: ward}
            exp_annotations: {summary: "ward runs on the CPU, since the GPU failed"}
