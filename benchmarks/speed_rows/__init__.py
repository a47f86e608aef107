"""The rows of speed.py: their inputs, their work and their floors."""
