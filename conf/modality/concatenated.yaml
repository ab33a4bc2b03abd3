# All the columns as one view.
name: concatenated
