"""Presents a study's findings, figures and tables as a report, a comparison or exported files."""
