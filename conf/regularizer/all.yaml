# Every regularizer of the method.
name: all
