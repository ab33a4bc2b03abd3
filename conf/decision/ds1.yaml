# Every view is inside the sphere.
name: ds1
