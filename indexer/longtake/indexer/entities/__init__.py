"""Links the characters and objects of each scene into entities, and names them."""
