"""Any string from any string, by a linear model that reads the input and chooses one action at each step."""
