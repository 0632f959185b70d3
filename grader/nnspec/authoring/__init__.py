"""What is made from a course: the template, the handout, known mistakes and the sample class."""
