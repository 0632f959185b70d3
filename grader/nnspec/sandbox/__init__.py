"""Everything that runs beside student code. It holds no test, expected value or secret."""
