name: omega5
