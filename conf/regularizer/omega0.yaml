name: omega0
