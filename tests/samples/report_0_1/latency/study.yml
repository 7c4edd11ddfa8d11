title: Response time
files: ["{platform}/{load}/run{run}.txt"]
factor: platform
baseline: host
notebooks: [overhead]
