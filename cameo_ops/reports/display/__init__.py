"""Tables and plots, as the command, the site and the pages inside Airflow show them.

`tables` and `plots` are the building blocks, and `rendering` makes HTML and SVG of them. `comparisons`, `confidence`
and `operations` lay out rankings, quality estimates and the operator's views.
"""
