groups:
  - name: memory-doctor
    rules:
      - alert: AgentMemoryAccident
        # A loss is a warning or an error only if it shows a sign of an accident.
        expr: >-
          sum without (code, severity) (memory_doctor_findings{severity=~"error|warn",
          code=~"history.(note_missing|shrunk|lines_lost|agent_missing)"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.agent }} has lost memory, and it looks like an accident"
      - alert: AgentMemoryBroken
        expr: sum without (code) (memory_doctor_findings{severity="error"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.agent }} is losing or exposing memory (errors: {{ $value }})"
      - alert: AgentMemoryNeedsAttention
        expr: sum without (code) (memory_doctor_findings{severity="warn"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} needs a person (warnings: {{ $value }})"
      - alert: AgentPromptFileNearlyFull
        expr: memory_doctor_load_headroom_ratio >= 0 and memory_doctor_load_headroom_ratio < 0.05
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.file }} of {{ $labels.agent }} has under 5% of its limit left"
      - alert: AgentLiveCheckFailing
        expr: memory_doctor_live_findings > 0
        labels: {severity: critical}
        annotations:
          summary: "A live check is failing on {{ $labels.instance }}"
      - alert: MemoryDoctorRepairFailed
        expr: increase(memory_doctor_repairs_total{outcome=~"failure|partial-write"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A repair of {{ $labels.agent }} failed"
      - alert: MemoryDoctorStalled
        expr: >-
          memory_doctor_diagnosis_age_seconds > on (job, instance) group_left
          3 * (memory_doctor_pass_interval_seconds > 0) + 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} has not been examined for three passes"
      - alert: MemoryDoctorNotRecording
        expr: memory_doctor_unrecorded_agents > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its state folder (agents: {{ $value }})"
      - alert: MemoryDoctorAlertsUndelivered
        expr: memory_doctor_webhook_undelivered > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The webhook of {{ $labels.instance }} is not getting through (messages: {{ $value }})"
      - alert: MemoryDoctorDown
        expr: up{job=~"memory-doctor.*"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or its token has expired"
