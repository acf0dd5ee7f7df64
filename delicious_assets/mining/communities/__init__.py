"""This package finds communities of users, and the tags that set one group of users apart from others."""
