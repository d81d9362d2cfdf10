"""Cues to memberships, and memberships to incidents."""
