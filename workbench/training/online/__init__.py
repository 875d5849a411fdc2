"""Online training: the factored recursion, and the trainers that run it."""
