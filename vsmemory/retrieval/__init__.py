"""The read path: the index, ranking, snippets and the graph."""
