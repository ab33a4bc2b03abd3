name: omega3
