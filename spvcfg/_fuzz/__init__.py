"""Differential testing against spirv-val. Only the command line and its public face import this."""
