"""The only test code that runs beside the student's. It holds no assertion and no answer."""
