"""Tables and plots, as the command, the site and the pages inside Airflow show them."""
