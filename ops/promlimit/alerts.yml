# Alert rules for weir. Name this file under rule_files in prometheus.yml.
groups:
  - name: weir
    rules:
      # A rule with no history, such as a new one, is taken to have refused nothing.
      - alert: WeirRefusalsJumped
        expr: |
          sum by (job, rule) (rate(weir_decisions_total{result="refused"}[5m])) > 1
          unless
          sum by (job, rule) (rate(weir_decisions_total{result="refused"}[5m]))
            <= 3 * sum by (job, rule) (rate(weir_decisions_total{result="refused"}[1h] offset 15m))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Rule {{ $labels.rule }} refuses over three times as much as in the hour before.'
          description: 'See who is refused. If they are customers, raise the limit.'

      # Time and not the gauge, so that a store that comes and goes is caught too.
      - alert: WeirDegraded
        expr: rate(weir_degraded_seconds_total[2m]) > 0.25
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} decides without Redis.'
          description: 'It serves only its share of what was left, and rules that fail closed answer 503.'

      - alert: WeirOwing
        expr: weir_store_owed > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} has owed Redis for five minutes.'
          description: 'What it served is only in its memory. Let it run until Redis is back, or that is never counted.'

      - alert: WeirGaveUp
        expr: increase(weir_store_given_up_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} served cost that Redis will never count.'
          description: 'The log of the instance names each rule, key and amount.'

      - alert: WeirRedisSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(weir_store_call_duration_seconds_bucket[5m]))) > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'One call to Redis in a hundred takes over 50 ms.'
          description: 'Requests wait as long. Check the CPU of Redis, its slow log and the network.'

      - alert: WeirRedisNearlyFull
        expr: max by (job, server) (weir_redis_memory_bytes / weir_redis_memory_max_bytes) > 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Redis at {{ $labels.server }} uses over 90% of its maxmemory.'
          description: 'Once full, it evicts counters or refuses charges. Give it more memory.'

      # A watch counts a failure every minute for as long as the file is wrong.
      - alert: WeirReloadFailing
        expr: increase(weir_reload_failures_total[3m]) > 0
        for: 4m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} cannot reload its limits.'
          description: 'The last good limits are in force. The log of the instance names the file and the line.'
