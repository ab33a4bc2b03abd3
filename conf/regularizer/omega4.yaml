name: omega4
