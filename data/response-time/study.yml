title: Network response time under QEMU's software emulation
description: >-
  netperf request/response against a host, and against QEMU guests with a virtio and an e1000 NIC.
  **The guests run under software emulation, so these overheads say nothing about KVM.**
origin: measured
files:
  - "{platform}/{load}/run{run}.txt"
factor: platform
baseline: host
order:
  platform: [host, qemu-virtio, qemu-e1000]
  load: [idle, loaded-host, loaded-both]
machines:
  host: machines/host.lscpu.txt
notebooks: [overhead, significance]
titles:
  loaded-host: host loaded
  loaded-both: host and guest loaded
  transaction_rate: transaction rate
  round_trip: round-trip time
