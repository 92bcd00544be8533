"""Step 1: parse a file or an in-memory table into blocks of Arrow columns, without interpreting them."""
