"""Reading the JSON and the arguments that a model wrote badly."""
