"""Remaking what ships with the common-sense check: its tagger, starter rules and calibration."""
