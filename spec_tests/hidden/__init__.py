"""Tests whose oracle is a whole solution. They are never released."""
