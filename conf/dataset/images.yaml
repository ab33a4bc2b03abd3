# Your own images, laid out as <path>/<view>/<class>/<sample>.png.
name: images
reader: commonspace.datasets.labelled.from_folder
path: ???
