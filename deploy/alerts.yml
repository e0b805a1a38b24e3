# Prometheus alert rules for Formwork's /metrics. Load them with `rule_files`; docs/ledger.md explains each.
groups:
  - name: formwork
    rules:
      - record: job_model:formwork_raw_failures:ratio_rate30m
        expr: |
          sum by (job, model) (rate(formwork_failures_total{stage="raw"}[30m]))
          / sum by (job, model) (rate(formwork_first_answers_total[30m]))

      # The baseline is the day before the window. Where it saw no failure there is no series, and that counts as zero.
      - alert: FormworkRawFailuresRising
        expr: |
          job_model:formwork_raw_failures:ratio_rate30m
          > 0.01 + 1.5 * (
            (
              sum by (job, model) (rate(formwork_failures_total{stage="raw"}[1d] offset 30m))
              / sum by (job, model) (rate(formwork_first_answers_total[1d] offset 30m))
            ) >= 0
            or 0 * sum by (job, model) (rate(formwork_first_answers_total[1d] offset 30m))
          )
          and sum by (job, model) (increase(formwork_failures_total{stage="raw"}[30m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.model }}'s first answers fail, more than usual"
          description: Run `formwork ledger --since 30m --by prompt_version,schema_version`.

      - alert: FormworkLengthEndings
        expr: sum by (job) (increase(formwork_length_endings_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Answers are running out of tokens
          description: Run `formwork ledger list --finish-reason length`, and raise the budget or bound the schema.

      - alert: FormworkDefaultLevel
        expr: |
          sum by (job) (rate(formwork_answers_total{level="default"}[15m]))
          / sum by (job) (rate(formwork_requests_total{result=~"answered|degraded|failed"}[15m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get the default document"
          description: Check /health. Once the primary is back, run `formwork ledger rerun`.

      - alert: FormworkRequestsFailing
        expr: |
          sum by (job) (rate(formwork_requests_total{result="failed"}[15m]))
          / sum by (job) (rate(formwork_requests_total{result=~"answered|degraded|failed"}[15m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests end in an error"
          description: Check /health, and run `formwork ledger list --result failed`.

      - alert: FormworkDrillsFailing
        expr: |
          sum by (job) (increase(formwork_drills_total{result!="passed"}[6h]))
          / sum by (job) (increase(formwork_drills_total[6h])) > 0.1
        labels: {severity: warning}
        annotations:
          summary: "The fallback fails {{ $value | humanizePercentage }} of its drills"
          description: Run `formwork ledger list --level fallback`.

      - alert: FormworkDifferingAnswers
        expr: sum by (job) (increase(formwork_differing_answers_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: A greedy or seeded request got a different answer from last time
          description: The server's log names both requests. Compare them with `formwork ledger show`.

      - alert: FormworkGrammarRolledBack
        expr: max by (job) (increase(formwork_automatic_rollbacks_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A version of a grammar was rolled back by itself
          description: The server's log names the grammar. Run `formwork grammar status NAME`.

      - alert: FormworkLedgerDown
        expr: formwork_ledger_up == 0 or increase(formwork_ledger_lost_total[15m]) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The ledger of {{ $labels.instance }} cannot be written, or is losing records
          description: The server's log gives the cause.
