title: A network benchmark over 64 builds
description: >-
  netperf TCP_RR over loopback, and over a veth pair between two network namespaces.
  From build 41, the server's namespace has 500 firewall rules.
  **The builds are consecutive runs of under a second on one core of a cloud VM, not nights.**
origin: measured
files:
  - "{path}/build{build}.txt"
history: build
factor: path
baseline: loopback
titles:
  transaction_rate: transaction rate
