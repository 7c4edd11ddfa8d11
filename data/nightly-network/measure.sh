#!/usr/bin/env bash
# Measure this study, as root. Needs netperf, iproute2 and nftables. Writes beside itself.
set -euo pipefail
cd "$(dirname "$0")"

build_count=64
changed_build=41
rule_count=500
client=vmperf-client
server=vmperf-server

clean_up() {
  for namespace in "$client" "$server"; do
    ip netns pids "$namespace" | xargs -r kill
    ip netns delete "$namespace"
  done
}

ip netns add "$client"
ip netns add "$server"
trap clean_up EXIT
ip link add veth0 netns "$client" type veth peer name veth0 netns "$server"
host_number=1
for namespace in "$client" "$server"; do
  ip -n "$namespace" address add "192.0.2.$((host_number++))/24" dev veth0
  ip -n "$namespace" link set veth0 up
  ip -n "$namespace" link set lo up
  ip netns exec "$namespace" taskset -c 1 netserver -4 >/dev/null
done

add_firewall_rules() {
  echo 'add table ip filter'
  echo 'add chain ip filter input { type filter hook input priority 0; }'
  for ((rule = 1; rule <= rule_count; rule++)); do
    echo "add rule ip filter input tcp dport $rule drop"
  done
}

mkdir -p loopback veth
for ((build = 1; build <= build_count; build++)); do
  if ((build == changed_build)); then add_firewall_rules | ip netns exec "$server" nft -f -; fi
  for target in loopback=127.0.0.1 veth=192.0.2.2; do
    ip netns exec "$client" taskset -c 1 netperf -H "${target#*=}" -t TCP_RR -l -20000 \
      >"${target%=*}/build$(printf %02d "$build").txt"
  done
done
