"""How well recall chooses: on the tasks of real repositories, on short questions, and on idle prompts."""
