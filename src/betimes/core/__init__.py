"""The types, geometry, errors and limits that every other package uses live here."""
