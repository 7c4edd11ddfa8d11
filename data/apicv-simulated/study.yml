title: APICv on against off, simulated
description: >-
  The design of Intel's "APIC Virtualization Performance Testing and Iozone": 1 to 12 KVM guests run
  iozone with APICv off and on. **A seeded generator wrote the files, with gains inside Intel's
  ranges and invented exit counts. They show the analysis, and say nothing about real hardware.**
origin: simulated
files:
  - "{apicv}/{vms}vm/run{run}/vm{member}.iozone"
  - "{apicv}/{vms}vm/run{run}/host.sar"
  - "{apicv}/{vms}vm/run{run}/simulated-exits.csv"
factor: apicv
baseline: off
members: vms
notebooks: [apicv]
parameters:
  reference: intel
titles:
  apicv: APICv
  "on": APICv on
  "off": APICv off
  vms: guests
  exit_rate: exit rate
  "%busy": CPU use
  "%iowait": iowait
