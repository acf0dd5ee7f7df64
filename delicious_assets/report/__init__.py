"""The findings, figures and tables of a study, and the page that shows them."""
