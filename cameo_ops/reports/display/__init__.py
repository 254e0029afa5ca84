"""Tables and plots, as the command, the site and the pages inside Airflow show them.

`tables` and `plots` are the building blocks, and `rendering` makes HTML and SVG of them. `comparisons`, `confidence`,
`corrections` and `operations` lay out rankings, quality estimates, what was mended, and the operator's views.
"""
