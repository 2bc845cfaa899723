"""Small parts that know nothing of agents: errors, text, token counts, threads, language."""
