"""The environments: thin views of the rules, and one adapter each for single, vector and SB3 use."""
