"""This package learns a rule of the rule language from labelled clips or tracks."""
