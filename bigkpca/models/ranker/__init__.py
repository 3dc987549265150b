"""The ranker: a kernel machine that scores candidate answers."""
