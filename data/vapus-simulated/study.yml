title: Physical, virtual and remote vApus clients, simulated
description: >-
  One stress test with 5 to 100 users, from a physical client, a virtual one, and a remote one that
  is 22 ms away. **A queueing model wrote the files. They show the analysis, and say nothing about
  real clients.**
origin: simulated
files:
  - "{client}/run{run}/results.txt"
  - "{client}/run{run}/client-monitor.txt"
factor: client
baseline: physical
order:
  client: [physical, virtual, remote]
machines:
  physical: machines/physical.coreinfo.txt
  virtual: machines/virtual.coreinfo.txt
  remote: machines/remote.coreinfo.txt
notebooks: [load_test]
titles:
  concurrency: users
  response_time: response time
  wall_clock_rate: wall-clock rate
