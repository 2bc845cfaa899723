"""Search over notes and past chats, by keywords and by meaning."""
