"""Signal detection theory without data files or sampling: measures, decisions and ROCs."""
