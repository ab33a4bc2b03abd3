# Every view. A single-view method gets them concatenated. A view's name picks that view alone.
name: all
