"""Step 2: assign roles to a table's columns, from the user's options, a survey's dialect or inference."""
