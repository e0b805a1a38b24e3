"""Times Formwork and its peers on the same weights, precision, prompts and cases."""
