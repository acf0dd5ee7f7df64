"""Chen, Scripps and Tan 2008, and what improves on it. Frames in, frames out."""
