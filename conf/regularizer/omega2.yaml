name: omega2
