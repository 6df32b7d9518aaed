"""Liu (2020) and Davis (2015), and the questions that they left open."""
