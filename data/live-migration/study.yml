title: Hyper-V live migration by transport and tuning
description: >-
  Time to migrate one 55 GB guest or six 9 GB guests between Hyper-V hosts, from a blog series on
  Windows Server 2012 R2. **There is one observation per setup, so no difference can be tested.**
origin: published
files: [live-migration.csv]
factor: setup
baseline: TCP
describe: [nics]
notebooks: [tuning]
parameters:
  pairs:
    - [RDMA on 2 NICs, RDMA on 2 NICs + power tuning]
    - [RDMA, RDMA + power tuning]
  options: []
titles:
  nics: NICs
  duration: migration time
