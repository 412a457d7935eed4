"""The strategies on the desk: which are on, what they see, and their say in open positions."""
