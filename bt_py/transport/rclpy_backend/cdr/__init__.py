"""Reads parts of a serialised message, and sends them on, without decoding the rest.

In CDR, fields follow each other with no names between them. A number starts at a multiple of its
size. A text or a list of varying length starts with that length, as four bytes. So to find a field
we step over all that comes before it, by a route that is worked out once from the type.
"""
