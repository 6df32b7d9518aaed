"""The book as a course: its syllabus, self-checks, notebooks and handout."""
