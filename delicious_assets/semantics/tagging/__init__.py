"""This package suggests tags for a post from its user, its bookmark and its title, any of which may be new.

A request is a post that needs tags. A cue is a word, a site, a bookmark or another tag that predicts tags. A
signal is one feature of a candidate tag, and the ranker turns a candidate's signals into a probability.
"""
