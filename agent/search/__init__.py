"""Search over notes, past chats and the granted folders, by keywords and by meaning."""
