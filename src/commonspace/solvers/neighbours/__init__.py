"""Finding each row's nearest neighbours, and predicting it from them."""
