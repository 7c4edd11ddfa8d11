title: A container against its host
origin: measured
description: |
  fio, iperf3 and sysbench on a Linux host, and in a container made of namespaces, a veth pair and
  an overlay file system. **The host is itself a virtual machine with 2 vCPUs. Its network test runs
  over loopback, so that comparison is loopback against veth.**
files:
  - "{platform}/fio/run{run}.json"
  - "{platform}/iperf3/run{run}.json"
  - "{platform}/sysbench/run{run}.txt"
factor: platform
baseline: host
titles:
  direct-read: direct read
  direct-write: direct write
  cached-read: cached read
  block_bytes: block size (bytes)
  message_bytes: message size (bytes)
  latency_p50: median latency
  latency_p90: 90th percentile latency
  latency_p99: 99th percentile latency
  process_cpu_client: client CPU
  process_cpu_server: server CPU
notebooks: [overhead]
