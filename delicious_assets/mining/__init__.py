"""This package holds the analyses of Chen, Scripps and Tan 2008, and those that build on them.

Each analysis takes data frames and returns data frames.
"""
