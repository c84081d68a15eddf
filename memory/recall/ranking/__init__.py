"""How much an entry concerns a text, a file or an error. Recall, `brief --task` and search rank by this."""
