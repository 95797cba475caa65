"""The parameters `rules`: proving the trees that a node loads, and watching them."""
