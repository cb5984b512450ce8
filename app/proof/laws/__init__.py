"""Laws that any correct app obeys. Each is a function of a history and the plays of related ones."""
