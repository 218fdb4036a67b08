"""From a callable to a tool: its parameters, its definition, and the record that holds them."""
