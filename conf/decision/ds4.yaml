# The second view is inside the sphere.
name: ds4
