"""Where good values come from: the definition, a name's meaning, the code, and earlier calls."""
