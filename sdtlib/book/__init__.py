"""From notebooks to reports and the website: chapters → execute → myst → render → report, site."""
