"""People in the loop: a sheet of the responses that need a person, and taking its marks back."""
