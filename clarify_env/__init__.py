"""A frozen reasoning model as a Gymnasium environment that rewards clarifying a question."""
