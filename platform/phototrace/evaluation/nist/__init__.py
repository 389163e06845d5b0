"""NIST's provenance challenges (NC2017, MFC18): their data sets, submissions and scores."""
