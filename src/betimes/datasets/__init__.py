"""These modules read labelled clips and observe them."""
