"""Tools, and the resources that provide them."""
