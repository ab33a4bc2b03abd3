# The ORL faces as images. F. Samaria and A. Harter, Olivetti Research Laboratory (later AT&T
# Laboratories Cambridge).
name: orl_images
reader: commonspace.datasets.benchmarks.orl
files:
  orl/att_faces.zip:
    url: https://raw.githubusercontent.com/informramiz/opencv-face-recognition-python/37054056ff2a525d042be1880daaa4e71d1bb9eb/att_faces.zip
    sha256: 509d763bd2276aa054d260d7f1000e8be212738134f2f83d8ff13bc2adf1c8ec
