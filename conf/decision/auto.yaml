# The estimator's default, or all of them if the protocol chooses by cross-validation.
name: ${protocol.choices}
