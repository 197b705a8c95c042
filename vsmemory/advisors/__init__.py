"""Hooks around a chat call."""
