title: BIND on a physical server and in guests at SWITCH
description: >-
  BIND on the physical server *niobe*, in the guest *bamus* (network through QEMU's user space) and
  in the guest *simbo* (virtio with vhost), from "Performance and Virtual Machines" by
  A. Scicchitano, SWITCH. *manaro*, *asama* and *lopevi* are the clients. **There is one figure per
  cell, and the hosts may differ, so a difference can be noise or hardware.**
origin: published
files: [switch-dns.csv]
factor: server
baseline: niobe
describe: [network, vcpus]
notebooks: [tuning]
parameters:
  pairs:
    - [bamus 1 vCPU, bamus 2 vCPU]
    - [simbo 1 vCPU, simbo 2 vCPU]
titles:
  vcpus: vCPUs
  query_rate: query rate
