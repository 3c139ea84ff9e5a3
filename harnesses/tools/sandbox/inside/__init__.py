"""The keeper: process 1 of every sandbox. It needs the standard library alone, and the host trusts none of it.

Code in a sandbox cannot signal or trace its process 1, so the keeper can watch that code and end it.
"""
