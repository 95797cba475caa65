"""What is written for editors: trees as XML, a palette, and a schema."""
