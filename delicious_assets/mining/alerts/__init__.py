"""This package builds the moderator's queue of flags, and sends new flags to a webhook."""
