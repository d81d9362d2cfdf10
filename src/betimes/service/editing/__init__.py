"""This package changes the settings file for the console, and keeps all else in it as it was."""
