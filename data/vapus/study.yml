title: A physical against a virtual vApus client
description: >-
  Two stress tests, each run twice from a physical and twice from a virtual load generator
  ("Running vApus virtualised", Sizing Servers wiki, 2015). The source concludes that the clients
  match. **Two runs per client are too few to show that.**
origin: published
files: [vapus.csv]
factor: client
baseline: physical
notebooks: [significance]
titles:
  concurrency: users
