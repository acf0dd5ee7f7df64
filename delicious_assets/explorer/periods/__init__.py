"""The explorer's views of time: a page for each period, tags on one axis, and the weekly digest."""
