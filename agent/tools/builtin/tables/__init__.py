"""SQL over CSV files, workbooks and SQLite databases."""
