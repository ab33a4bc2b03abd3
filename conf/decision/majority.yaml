# More than half of the views are inside the sphere.
name: majority
