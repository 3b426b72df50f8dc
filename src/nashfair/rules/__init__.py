"""The methods, the rules that they fit, and the limits that they keep to."""
