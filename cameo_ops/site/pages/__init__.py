"""One module for each part of the site that people read. `filters` and `server_form` describe their forms."""
