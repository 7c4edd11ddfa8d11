title: A DNS server under QEMU's software emulation
description: >-
  dnsperf against BIND on a host, and in QEMU guests with a virtio NIC (without vhost) and an e1000.
  **The guests run under software emulation, so these overheads say nothing about KVM.**
origin: measured
files:
  - "{platform}/querylog-{querylog}/run{run}.txt"
factor: platform
baseline: host
order:
  platform: [host, qemu-virtio, qemu-e1000]
notebooks: [tuning]
parameters:
  pairs:
    - [qemu-e1000, qemu-virtio]
titles:
  querylog: query log
  query_rate: query rate
