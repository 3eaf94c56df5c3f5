censoring: {sample_sizes: '100,500'}
replicates: 200
seed: 7
