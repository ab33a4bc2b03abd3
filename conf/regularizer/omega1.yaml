name: omega1
