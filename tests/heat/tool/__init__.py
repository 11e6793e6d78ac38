"""The scenarios of tools.py: one module for each tool."""
