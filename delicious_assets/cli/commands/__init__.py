"""Holds one module for each command. The commands are discovered by listing this folder."""
