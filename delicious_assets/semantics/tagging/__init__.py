"""This package suggests tags for a user and a bookmark, even when either of them is new.

A request is a (user, bookmark) pair that needs tags. A cue is a tag, a site or a word of a URL that predicts
tags. A signal is one feature of a candidate tag, and the ranker turns signals into a score.
"""
