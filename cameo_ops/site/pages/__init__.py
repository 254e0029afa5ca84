"""One module for each part of the site that people read."""
