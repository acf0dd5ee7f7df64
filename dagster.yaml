# Lets a bare `dagster dev` in this folder share its run history with the study that workspace.yaml loads.
telemetry:
  enabled: false
nux:
  enabled: false
storage:
  custom:
    module: delicious_assets.orchestration.instance
    class: StudyStorage
    config: {}
python_logs:
  python_log_level: INFO
retention:
  schedule:
    purge_after_days: 7
  sensor:
    purge_after_days: 7
run_queue:
  dequeue_interval_seconds: 1
code_servers:
  local_startup_timeout: 3600
