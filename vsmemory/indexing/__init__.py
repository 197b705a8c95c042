"""The write path: messages to passages, passages to vectors."""
