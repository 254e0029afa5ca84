"""A module for each section of a report. They lay out what `reports.cases` has worked out, and add no statistics."""
