name: omega6
