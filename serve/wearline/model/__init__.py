"""The model file: its spec, its graph, and the windows that it takes."""
