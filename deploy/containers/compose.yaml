name: coversweep

x-node: &node
  image: coversweep:local
  build: {context: ../.., dockerfile: deploy/containers/Dockerfile}
  init: true
  networks: [cluster]
  volumes: ["keys:/keys:ro"]
  depends_on:
    keys: {condition: service_completed_successfully}

services:
  keys:
    <<: *node
    entrypoint: [sh, -c, "test -f /keys/key.pem || coversweep keys /keys"]
    volumes: ["keys:/keys"]
    depends_on: {}
  scheduler:
    <<: *node
    command: [scheduler, --host, scheduler, --keys, /keys]
  worker:
    <<: *node
    command: [worker, "tls://scheduler:8786", --keys, /keys]
    restart: unless-stopped
  driver:
    <<: *node
    profiles: [driver]
    command: [run, sweep.toml, --scheduler, "tls://scheduler:8786", --keys, /keys]
    volumes: ["keys:/keys:ro", "${WORK:-.}:/work"]

networks:
  cluster: {internal: true}

volumes:
  keys: {}
