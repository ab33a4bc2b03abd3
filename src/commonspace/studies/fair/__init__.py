"""All one-class methods on equal terms: cross-validation makes every choice."""
