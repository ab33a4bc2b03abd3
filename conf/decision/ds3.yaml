# The first view is inside the sphere.
name: ds3
