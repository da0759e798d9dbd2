"""Builds the packages for this platform, and tries each as its user would."""
