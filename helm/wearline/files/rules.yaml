# Wearline's recording and alerting rules. A plain Prometheus loads this file as it is; docs/alerts.md
# explains it. The chart narrows the `fleet` matcher, which here matches everything, to its own release,
# and puts its runbook's address in the links.
groups:
  - name: wearline-assets
    rules:
      # The service decides what is in alert. While no replica can read the store, that is unknown, so
      # this rule holds what it said last.
      - record: wearline:asset_alert
        expr: |
          min by (namespace, fleet, asset_id, kind) (
            wearline_asset_critical_rul{fleet=~".*"}
            or wearline_unnamed_critical_rul{fleet=~".*"}
            or wearline_asset_refused_timestamp_seconds{fleet=~".*"}
            or wearline_asset_silent_timestamp_seconds{fleet=~".*"}
            or (wearline:asset_alert{fleet=~".*"} unless on (namespace, fleet) wearline_store_readable{fleet=~".*"} == 1)
          )

      - record: wearline:critical_asset:rul
        expr: min by (namespace, fleet, asset_id) (wearline:asset_alert{fleet=~".*", kind="critical"})

      - alert: WearlineAssetCritical
        expr: min by (namespace, fleet, asset_id) (wearline:asset_alert{fleet=~".*", kind="critical"})
        labels:
          severity: critical
        annotations:
          summary: Asset {{ $labels.asset_id }} is critical, with a RUL of {{ printf "%.1f" $value }}.
          description: >-
            The RUL is that of its last critical prediction. The alert lasts until newer data is clearly
            not critical, or the asset fails, is overhauled or is retired.
          runbook_url: docs/alerts.md#wearlineassetcritical

      - alert: WearlineUnnamedAssetCritical
        expr: min by (namespace, fleet) (wearline:asset_alert{fleet=~".*", kind="unnamed"})
        labels:
          severity: critical
        annotations:
          summary: A window with no asset_id was critical, with a RUL of {{ printf "%.1f" $value }}.
          description: Nothing can clear this alert. It ends a day after the last such prediction.
          runbook_url: docs/alerts.md#wearlineunnamedassetcritical

      - alert: WearlineAssetRefused
        expr: min by (namespace, fleet, asset_id) (wearline:asset_alert{fleet=~".*", kind="refused"})
        labels:
          severity: warning
        annotations:
          summary: The newest data of asset {{ $labels.asset_id }} cannot be scored, so its state is unknown.
          runbook_url: docs/alerts.md#wearlineassetrefused

      - alert: WearlineAssetSilent
        expr: min by (namespace, fleet, asset_id) (wearline:asset_alert{fleet=~".*", kind="silent"})
        labels:
          severity: warning
        annotations:
          summary: Asset {{ $labels.asset_id }} has sent nothing new for far longer than is usual for it.
          runbook_url: docs/alerts.md#wearlineassetsilent

      - alert: WearlineTooManyAlerts
        expr: max by (namespace, fleet) (wearline_alerts_truncated{fleet=~".*"}) == 1
        labels:
          severity: critical
        annotations:
          summary: More assets are in alert than Wearline shows to Prometheus, so some page nobody.
          runbook_url: docs/alerts.md#wearlinetoomanyalerts

  - name: wearline-service
    rules:
      - alert: WearlineDown
        expr: |
          (
            group by (namespace, fleet) (last_over_time(wearline_model_info{fleet=~".*"}[1d]))
            unless group by (namespace, fleet) (wearline_model_info{fleet=~".*"})
          )
          or absent(wearline_model_info{fleet=~".*"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: No Wearline replica can be scraped, so no asset can raise an alert.
          runbook_url: docs/alerts.md#wearlinedown

      - alert: WearlineStoreDown
        expr: min by (namespace, fleet) (wearline_store_writable{fleet=~".*"}) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The store is down or full, so readings and events are being turned away.
          runbook_url: docs/alerts.md#wearlinestoredown

      - alert: WearlineReplicaUnscraped
        expr: |
          up{fleet=~".*"} == 0
          and on (job, instance) last_over_time(wearline_model_info{fleet=~".*"}[1d])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Replica {{ $labels.instance }} cannot be scraped.
          runbook_url: docs/alerts.md#wearlinereplicaunscraped

      - record: wearline:scoring_requests:rate5m
        expr: |
          sum by (namespace, fleet, status) (
            rate(wearline_requests_total{fleet=~".*", route=~"/predict.*|.*/infer|/readings|.*/write"}[5m])
          )

      - alert: WearlineErrors
        expr: |
          sum by (namespace, fleet) (wearline:scoring_requests:rate5m{fleet=~".*", status="500"})
          / sum by (namespace, fleet) (wearline:scoring_requests:rate5m{fleet=~".*"}) > 0.01
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $value | humanizePercentage }} of scoring requests end in an internal error.'
          runbook_url: docs/alerts.md#wearlineerrors

      - alert: WearlineShedding
        expr: |
          sum by (namespace, fleet) (wearline:scoring_requests:rate5m{fleet=~".*", status="503"})
          / sum by (namespace, fleet) (wearline:scoring_requests:rate5m{fleet=~".*"}) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of scoring requests are turned away with 503.'
          runbook_url: docs/alerts.md#wearlineshedding

      - alert: WearlineRequestsRejected
        expr: |
          sum by (namespace, fleet) (wearline:scoring_requests:rate5m{fleet=~".*", status=~"4.."})
          / sum by (namespace, fleet) (wearline:scoring_requests:rate5m{fleet=~".*"}) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of scoring requests are answered with 4xx.'
          runbook_url: docs/alerts.md#wearlinerequestsrejected

      - alert: WearlineSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, fleet, le) (
            rate(wearline_request_duration_seconds_bucket{fleet=~".*", route="/predict", status="200"}[5m])
          )) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The 99th percentile of /predict is {{ $value | humanizeDuration }}.
          runbook_url: docs/alerts.md#wearlineslow

      - alert: WearlineWindowsRefused
        expr: |
          (sum by (namespace, fleet) (increase(wearline_refusals_total{fleet=~".*"}[1h])) >= 5)
          / (
            sum by (namespace, fleet) (increase(wearline_refusals_total{fleet=~".*"}[1h]))
            + sum by (namespace, fleet) (increase(wearline_predictions_total{fleet=~".*"}[1h]))
          ) > 0.05
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of the last hour''s windows were refused.'
          runbook_url: docs/alerts.md#wearlinewindowsrefused

      # A fleet has its usual share of bad sensors, so the last hour is held against the two days before.
      - alert: WearlineSensorFaultsRising
        expr: |
          (sum by (namespace, fleet) (increase(wearline_faulty_windows_total{fleet=~".*"}[1h])) >= 5)
          / sum by (namespace, fleet) (increase(wearline_predictions_total{fleet=~".*"}[1h]))
          > 0.05 + 2 * (
            sum by (namespace, fleet) (increase(wearline_faulty_windows_total{fleet=~".*"}[2d] offset 1h))
            / (sum by (namespace, fleet) (increase(wearline_predictions_total{fleet=~".*"}[2d] offset 1h)) > 0)
            or 0 * group by (namespace, fleet) (wearline_predictions_total{fleet=~".*"})
          )
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of the last hour''s predictions had sensor faults.'
          runbook_url: docs/alerts.md#wearlinesensorfaultsrising
