title: IDE against virtio disks under QEMU's software emulation
description: >-
  One to three guests run iozone at once on IDE or virtio disks, while sar records the 2-core host.
  **The guests run under QEMU's software emulation, so the gains say nothing about KVM or APICv.**
origin: measured
files:
  - "{disk}/{vms}vm/run{run}/vm{member}.iozone"
  - "{disk}/{vms}vm/run{run}/host.sar"
factor: disk
baseline: ide
members: vms
notebooks: [apicv, activity]
titles:
  vms: guests
  ide: IDE
  "%busy": CPU use
  "%iowait": iowait
