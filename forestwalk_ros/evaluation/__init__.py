"""Scoring models against labelled recordings, and reporting it."""
