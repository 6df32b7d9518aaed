"""The book as a course: checks → notebooks → folder."""
