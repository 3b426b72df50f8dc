"""From a table to cases, with their outcomes, groups, inputs and stakes."""
