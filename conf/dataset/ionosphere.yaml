# UCI Ionosphere. V. Sigillito, S. Wing, L. Hutton and K. Baker; CC BY 4.0.
name: ionosphere
reader: commonspace.datasets.benchmarks.ionosphere
target: g
files:
  ionosphere/ionosphere.data:
    url: https://raw.githubusercontent.com/rohitpaul23/density_based_clustering/9fca3d3f94fd740ed01084ba7e01ee622a53fc3b/ionosphere.data
    sha256: 46d52186b84e20be52918adb93e8fb9926b34795ff7504c24350ae0616a04bbd
