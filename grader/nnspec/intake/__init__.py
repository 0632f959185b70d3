"""Read what the instructor hands in: the assignment file and the students' work."""
