"""Study a tagging community."""
