# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a jump in refusals fires; steady, few and dry-run refusals do not
    interval: 1m
    input_series:
      - series: weir_decisions_total{job="shop", rule="jump", result="refused"}
        values: 0+60x80 5400+600x20
      - series: weir_decisions_total{job="shop", rule="new", result="refused"}
        values: _x80 0+600x20
      - series: weir_decisions_total{job="shop", rule="steady", result="refused"}
        values: 0+6000x100
      - series: weir_decisions_total{job="shop", rule="few", result="refused"}
        values: 0x80 30+30x20
      - series: weir_decisions_total{job="shop", rule="trial", result="dry_refused"}
        values: 0x80 600+600x20
    alert_rule_test:
      - {alertname: WeirRefusalsJumped, eval_time: 80m}
      - alertname: WeirRefusalsJumped
        eval_time: 92m
        exp_alerts:
          - exp_labels: {job: shop, rule: jump, severity: warning}
            exp_annotations:
              summary: Rule jump refuses over three times as much as in the hour before.
              description: See who is refused. If they are customers, raise the limit.
          - exp_labels: {job: shop, rule: new, severity: warning}
            exp_annotations:
              summary: Rule new refuses over three times as much as in the hour before.
              description: See who is refused. If they are customers, raise the limit.

  - name: an outage fires until it ends; a blip does not
    interval: 1m
    input_series:
      - series: weir_degraded_seconds_total{instance="a"}
        values: 0x5 60+60x9 600x10
      - series: weir_degraded_seconds_total{instance="blip"}
        values: 0x7 5x17
    alert_rule_test:
      - {alertname: WeirDegraded, eval_time: 5m}
      - alertname: WeirDegraded
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a decides without Redis.
              description: It serves only its share of what was left, and rules that fail closed answer 503.
      - {alertname: WeirDegraded, eval_time: 20m}

  - name: five slow calls in a hundred fire; one in a thousand does not
    interval: 1m
    input_series:
      - {series: 'weir_store_call_duration_seconds_bucket{job="slow", le="0.05"}', values: 0+950x20}
      - {series: 'weir_store_call_duration_seconds_bucket{job="slow", le="0.25"}', values: 0+1000x20}
      - {series: 'weir_store_call_duration_seconds_bucket{job="slow", le="+Inf"}', values: 0+1000x20}
      - {series: 'weir_store_call_duration_seconds_bucket{job="fast", le="0.05"}', values: 0+999x20}
      - {series: 'weir_store_call_duration_seconds_bucket{job="fast", le="0.25"}', values: 0+1000x20}
      - {series: 'weir_store_call_duration_seconds_bucket{job="fast", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: WeirRedisSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: slow, severity: warning}
            exp_annotations:
              summary: One call to Redis in a hundred takes over 50 ms.
              description: Requests wait as long. Check the CPU of Redis, its slow log and the network.

  - name: a full server fires once for the fleet; one without a cap does not
    interval: 1m
    input_series:
      - {series: 'weir_redis_memory_bytes{job="shop", instance="a", server="full:6379"}', values: 50x9 95x10}
      - {series: 'weir_redis_memory_max_bytes{job="shop", instance="a", server="full:6379"}', values: 100x20}
      - {series: 'weir_redis_memory_bytes{job="shop", instance="b", server="full:6379"}', values: 50x9 95x10}
      - {series: 'weir_redis_memory_max_bytes{job="shop", instance="b", server="full:6379"}', values: 100x20}
      - {series: 'weir_redis_memory_bytes{job="shop", instance="a", server="uncapped:6379"}', values: 1000x20}
    alert_rule_test:
      - {alertname: WeirRedisNearlyFull, eval_time: 9m}
      - alertname: WeirRedisNearlyFull
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: shop, server: 'full:6379', severity: warning}
            exp_annotations:
              summary: Redis at full:6379 uses over 90% of its maxmemory.
              description: Once full, it evicts counters or refuses charges. Give it more memory.

  - name: a file that stays wrong fires until it is mended; one slip does not
    interval: 1m
    input_series:
      - series: weir_reload_failures_total{instance="a"}
        values: 0x4 1+1x14 15x10
      - series: weir_reload_failures_total{instance="slip"}
        values: 0x7 1x22
    alert_rule_test:
      - alertname: WeirReloadFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a cannot reload its limits.
              description: The last good limits are in force. The log of the instance names the file and the line.
      - {alertname: WeirReloadFailing, eval_time: 25m}

  - name: a lasting debt fires, and so does any that is given up; one that is paid does not
    interval: 1m
    input_series:
      - series: weir_store_owed{instance="a"}
        values: 0x2 40x20
      - series: weir_store_owed{instance="paid"}
        values: 0x2 40x2 0x20
      - series: weir_store_given_up_total{instance="a"}
        values: 0x5 7x30
    alert_rule_test:
      - alertname: WeirOwing
        eval_time: 9m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a has owed Redis for five minutes.
              description: What it served is only in its memory. Let it run until Redis is back, or that is never counted.
      - alertname: WeirGaveUp
        eval_time: 9m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a served cost that Redis will never count.
              description: The log of the instance names each rule, key and amount.
      - {alertname: WeirGaveUp, eval_time: 25m}
