# docs/deploy.md says how to start this. The home folder is mounted at the path that it has outside, so that
# the paths in the hosts' configs hold on both sides.
x-operator: &operator
  user: "${DOCTOR_UID:-1000}:${DOCTOR_GID:-1000}"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  gateway:
    <<: *operator
    build: .
    init: true
    stop_grace_period: 60s
    ports: ["127.0.0.1:8787:8787"]
    tmpfs: [/tmp]
    environment:
      HOME: ${HOME}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/healthz', timeout=4)"]
      interval: 30s
      timeout: 5s
      start_period: 15s
    volumes:
      # Agents' folders and their projects lie all over the home folder. To give less, list them instead.
      - type: bind
        source: ${HOME}
        target: ${HOME}
      # Not a bind mount: across one, two processes can hold the same lock, as on Docker Desktop.
      - type: volume
        source: state
        target: /var/lib/memory-doctor

  prometheus:
    <<: *operator
    profiles: [prometheus]
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/tmp/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    tmpfs: [/tmp]
    volumes: ["./deploy:/etc/prometheus:ro"]

volumes:
  state:
