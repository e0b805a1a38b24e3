# For `promtool test rules`. Each case lists all the alerts that fire.
rule_files: [../../deploy/alerts.yml]
tests:
  - name: a healthy server with a steady 10% of raw failures
    interval: 1m
    input_series:
      - {series: 'formwork_first_answers_total{model="m"}', values: 0+100x120}
      - {series: 'formwork_failures_total{model="m",stage="raw"}', values: 0+10x120}
      - {series: 'formwork_requests_total{result="answered"}', values: 0+1000x120}
      - {series: 'formwork_requests_total{result="failed"}', values: 0+5x120}
      - {series: 'formwork_answers_total{level="default"}', values: 0+5x120}
      - {series: 'formwork_drills_total{result="passed"}', values: 0+20x120}
      - {series: 'formwork_drills_total{result="invalid"}', values: 0+1x120}
      - {series: formwork_length_endings_total, values: 3x120}
      - {series: formwork_differing_answers_total, values: 3x120}
      - {series: formwork_ledger_up, values: 1x120}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
      - {expr: ALERTS, eval_time: 120m, exp_samples: []}

  - name: raw failures rise from 10% on one model, and from none on another
    interval: 1m
    input_series:
      - {series: 'formwork_first_answers_total{model="from-some"}', values: 0+100x120}
      - {series: 'formwork_failures_total{model="from-some",stage="raw"}', values: 0+10x90 930+30x29}
      - {series: 'formwork_first_answers_total{model="from-none"}', values: 0+100x120}
      - {series: 'formwork_failures_total{model="from-none",stage="raw"}', values: _x95 3+3x25}
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="FormworkRawFailuresRising",model="from-some"}', value: 1}
          - {labels: '{alertname="FormworkRawFailuresRising",model="from-none"}', value: 1}

  - name: every other fault, each just past its threshold
    interval: 1m
    input_series:
      - {series: 'formwork_requests_total{result="answered"}', values: 0+1000x30}
      - {series: 'formwork_requests_total{result="failed"}', values: 0+12x30}
      - {series: 'formwork_answers_total{level="default"}', values: 0+12x30}
      - {series: 'formwork_drills_total{result="passed"}', values: 0+8x30}
      - {series: 'formwork_drills_total{result="missed_escalation"}', values: 0+1x30}
      - {series: formwork_length_endings_total, values: 0x25 1x4}
      - {series: formwork_differing_answers_total, values: 0x25 1x4}
      - {series: formwork_ledger_up, values: 1x25 0x4}
      - {series: formwork_automatic_rollbacks_total, values: 0x25 1x4}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="FormworkDefaultLevel"}', value: 1}
          - {labels: '{alertname="FormworkRequestsFailing"}', value: 1}
          - {labels: '{alertname="FormworkDrillsFailing"}', value: 1}
          - {labels: '{alertname="FormworkLengthEndings"}', value: 1}
          - {labels: '{alertname="FormworkDifferingAnswers"}', value: 1}
          - {labels: '{alertname="FormworkLedgerDown"}', value: 1}
          - {labels: '{alertname="FormworkGrammarRolledBack"}', value: 1}
