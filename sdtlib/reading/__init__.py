"""From a lab's files to the one trial table, with every row accounted for."""
