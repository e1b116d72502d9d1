# Alert rules for Prometheus: name this file under `rule_files`. CordonDown expects the job to be
# called cordon. No metric names a run or an agent, so look in the log for those.
groups:
  - name: cordon-defence
    rules:
      - alert: CordonAgentIsolated
        expr: increase(cordon_events_total{event="isolation"}[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "An agent was isolated. Run cordon status."}
      - alert: CordonAgentRestored
        expr: increase(cordon_events_total{event="restoration"}[5m]) > 0
        labels: {severity: info}
        annotations: {summary: "An isolated agent can send again."}
      - alert: CordonActionHeld
        expr: increase(cordon_events_total{event="hold"}[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "An action was held for a person. Run cordon holds."}
      - alert: CordonOutageBegan
        expr: increase(cordon_events_total{event="outage"}[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "An inspector or a watchdog began an outage."}
      - alert: CordonClaimWithdrawn
        expr: increase(cordon_events_total{event="withdrawn_claim"}[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A run can no longer make one of its claims."}
      - alert: CordonDefenceOut
        expr: cordon_outages > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "A run's {{ $labels.source }} is still out."}
      - alert: CordonAlertEndpointFailing
        expr: cordon_alert_endpoints_failing > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Alerts are not reaching an endpoint. Run cordon status."}
      - alert: CordonAlertsDropped
        expr: increase(cordon_alerts_dropped_total[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Alerts were given up. The log says which."}

  - name: cordon-node
    rules:
      - alert: CordonDown
        expr: up{job="cordon"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Prometheus cannot scrape the node."}
      - alert: CordonServerErrors
        expr: |
          sum without (route, status) (rate(cordon_requests_total{status=~"5.."}[5m]))
            > 0.05 * sum without (route, status) (rate(cordon_requests_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over one request in twenty ends in a 5xx status."}
      # A code has no series until its first refusal, which increase() would miss.
      - alert: CordonJournalDamaged
        expr: |
          increase(cordon_refusals_total{code="journal_damaged"}[5m]) > 0
            or cordon_refusals_total{code="journal_damaged"}
            unless cordon_refusals_total{code="journal_damaged"} offset 5m
        labels: {severity: critical}
        annotations: {summary: "A run's stored journal does not replay."}
      - alert: CordonAgentThrottled
        expr: increase(cordon_refusals_total{code="throttled"}[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "An agent keeps trying what it is denied."}
      - alert: CordonRunsUnchecked
        expr: cordon_unchecked_runs > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The older entries of a run are still unchecked."}
      - alert: CordonCommitsFailing
        expr: increase(cordon_failed_commits_total[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "The journal cannot be written, so nothing passes."}
      - alert: CordonCommitsSlow
        expr: histogram_quantile(0.99, rate(cordon_commit_duration_seconds_bucket[5m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Commits take over half a second, and so do cuts."}
      - alert: CordonCommitStuck
        expr: cordon_commit_wait_seconds > 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "A commit has been under way for over a second."}
      - alert: CordonLongTurn
        expr: cordon_longest_turn_seconds > 0.02 and delta(cordon_longest_turn_seconds[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A turn of the event loop took over 20 ms, and a cut may have waited."}
      - alert: CordonContentNotKept
        expr: increase(cordon_content_not_kept_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Content that should have been kept was not."}
      - alert: CordonWitnessDown
        expr: cordon_witness_up == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The witness {{ $labels.witness }} is failing."}
      - alert: CordonTimestampAuthorityDown
        expr: cordon_timestamp_authority_up == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The timestamp authority is failing."}
      - alert: CordonIssuerFailing
        expr: cordon_issuers_failing > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "An issuer gives no keys. Its JWTs stop working within six hours, or at a restart."}
      - alert: CordonOAuthFailing
        expr: cordon_oauth_failing_clients > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "An OAuth provider gives no access token, so calls to its upstream fail."}
      - alert: CordonSpansDropped
        expr: increase(cordon_spans_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Spans did not reach the OpenTelemetry collector."}
      - alert: CordonRetentionFailing
        expr: cordon_retention_failing_runs > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Retention keeps failing at the step {{ $labels.step }}."}
      - alert: CordonLogLinesDropped
        expr: increase(cordon_dropped_log_lines_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The log is not being read fast enough."}
      - alert: CordonConnectionsNearLimit
        expr: cordon_connections > 0.9 * cordon_max_connections
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Connections are near --max-connections."}
      - alert: CordonBuffersNearLimit
        expr: cordon_buffered_bytes > 0.9 * cordon_max_buffered_bytes
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Bodies in memory are near --max-buffered-bytes."}
      - alert: CordonDiskNearlyFull
        expr: cordon_free_disk_bytes < cordon_min_free_disk_bytes + 1024 * 1024 * 1024
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Under 1 GiB is left before agents get 507 disk_full."}
      - alert: CordonLeaseLost
        expr: cordon_lease_held == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The node cannot reach PostgreSQL, and owns no runs."}
