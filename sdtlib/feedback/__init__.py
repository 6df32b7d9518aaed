"""What Liu (2020) left open about Davis's feedback experiment."""
