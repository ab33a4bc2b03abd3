"""From a person's files to the frames that a model takes, and from its answers back to them."""
