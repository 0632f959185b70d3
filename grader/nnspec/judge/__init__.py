"""Drive the sandboxes and decide every verdict, outside them."""
