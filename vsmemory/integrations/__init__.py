"""Adapters that present a search as LangChain objects."""
