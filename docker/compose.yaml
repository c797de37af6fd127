# One node behind nginx. See docs/deployment.md.
name: rgraph

services:
  rgraphd:
    build: ..
    environment:
      RGRAPH_API_KEYS: ${RGRAPH_API_KEYS:?set it to name:key}
    volumes:
      - data:/data
    tmpfs: /tmp
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  gateway:
    image: nginx:1.28-alpine
    environment:
      GATEWAY_LISTEN: "8080"
      RGRAPHD_ADDRESS: rgraphd:8080
    volumes:
      - ./nginx.conf.template:/etc/nginx/templates/default.conf.template:ro
    ports:
      - ${GATEWAY_PUBLISH:-127.0.0.1:8080}:8080
    depends_on:
      rgraphd:
        condition: service_healthy
    restart: unless-stopped

volumes:
  data:
