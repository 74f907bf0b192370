"""Tables, plots and pages, made from the public attributes of results alone."""
