"""Trees that are written in Python. They become elements, and then go the way of XML's."""
