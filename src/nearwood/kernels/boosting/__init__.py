"""Small trees over binned columns, each of which asks one question of all its nodes at a depth."""
