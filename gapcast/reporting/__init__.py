"""Pictures of answers and of evaluations, and the report that is made of them."""
