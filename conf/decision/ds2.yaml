# Any view is inside the sphere.
name: ds2
