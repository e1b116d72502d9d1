# Cordon and two agents. Each agent has a network of its own, whose only other member is Cordon.
# To add an agent, add a service, a network, and that network to Cordon's list.
name: cordon

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  read_only: true
  tmpfs: [/tmp]
  restart: unless-stopped

x-agent: &agent
  <<: *confined
  image: ${AGENT_IMAGE:-your-registry.invalid/agent:1}
  profiles: [agents] # Their tokens exist only once the run does.
  depends_on:
    cordon: {condition: service_healthy}

x-link: &link
  internal: true
  enable_ipv6: false
  driver_opts:
    # Else an agent would still reach the host, at the bridge's address. Docker Engine 28 or later.
    com.docker.network.bridge.gateway_mode_ipv4: isolated

services:
  cordon:
    <<: *confined
    image: cordon:0.1.0
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment:
      CORDON_PUBLIC_URL: http://cordon:7420
      CORDON_ARCHIVE: /var/lib/cordon-archive # Only for runs that have retention.
    ports: ["127.0.0.1:7420:7420"]
    volumes: ["data:/var/lib/cordon", "archive:/var/lib/cordon-archive"]
    networks: [outside, planner, coder]
    sysctls:
      net.ipv4.ip_forward: 0 # It is on every network, and must not route between them.

  planner:
    <<: *agent
    networks: [planner]
    environment:
      PROXY_URL: http://cordon:7420
      AGENT_TOKEN: ${PLANNER_TOKEN:-}

  coder:
    <<: *agent
    networks: [coder]
    environment:
      PROXY_URL: http://cordon:7420
      AGENT_TOKEN: ${CODER_TOKEN:-}

networks:
  outside: {}
  planner: *link
  coder: *link

volumes:
  data: {}
  archive: {}
