"""What every other package shares: errors, parameters, paths, the cache and output folders."""
