"""What kind of place a picture shows, by the BK product of its objects and scene classes."""
